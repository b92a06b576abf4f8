"""usage: reference.py [CLASS]

Checks that the manual's links lead somewhere, and that the public headers say what each function does."""
import re
import unittest

from pages import PAGES, ROOT, anchors, links

HEADERS = sorted(ROOT.glob("include/**/*.h"))


class Links(unittest.TestCase):
    def test_each_link_resolves(self):
        local = [(page, link) for page in PAGES for link in links(page) if not re.match(r"\w+:", link)]
        self.assertTrue(local)
        for page, link in local:
            with self.subTest(page=page.name, link=link):
                path, _, anchor = link.partition("#")
                target = page.parent / path if path else page
                self.assertTrue(target.exists(), "there is no such file")
                if anchor:
                    self.assertIn(anchor, anchors(target))


class Headers(unittest.TestCase):
    def test_each_function_has_a_comment(self):
        functions = [(header, before, line) for header in HEADERS for lines in [header.read_text().splitlines()]
                     for before, line in zip(lines, lines[1:]) if line.startswith(("TUTTI_API ", "static inline "))]
        self.assertTrue(functions)
        bare = [f"{header.name}: {line}" for header, before, line in functions if not re.match(r"(/| )\*.*\*/$| \*/$", before)]
        self.assertEqual(bare, [])


unittest.main()
