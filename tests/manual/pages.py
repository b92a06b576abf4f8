"""As much of Markdown as the manual's checks need."""
import re
from collections import namedtuple
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md")])
FENCE = re.compile(r"^( *)```(\w*)\n(.*?)^\1```$", re.MULTILINE | re.DOTALL)

Block = namedtuple("Block", "language line text")


def blocks(page):
    text = page.read_text()
    return [Block(found[2], text.count("\n", 0, found.start(3)) + 1, found[3]) for found in FENCE.finditer(text)]


def prose(page):
    return FENCE.sub("", page.read_text())


def links(page):
    return re.findall(r"\]\(([^)\s]+)\)", re.sub(r"`[^`]*`", "", prose(page)))


def anchors(page):
    headings = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}
