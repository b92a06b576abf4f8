"""usage: reference.py [CLASS]

Checks that the manual's links and names lead somewhere, that the code has the layers that it describes,
and that the public headers say what each function does."""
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

    def test_the_readme_lists_each_page(self):
        pages = {f"docs/{page.name}" for page in ROOT.glob("docs/*.md")}
        self.assertTrue(pages)
        self.assertEqual(pages - set(links(ROOT / "README.md")), set())


def words(pattern, files):
    return {word for file in files for word in re.findall(pattern, file.read_text())}


class Names(unittest.TestCase):
    settings = words(r'"(TUTTI_(?!OK|ERR_)[A-Z_]+)"', ROOT.glob("src/**/*.c"))

    def test_each_name_exists(self):
        name = r"\b(?:tutti|TUTTI)_\w*[a-z0-9A-Z]\b"
        build = [ROOT / "CMakeLists.txt", ROOT / "bench/CMakeLists.txt"]
        placeholders = {"tutti_rng_NAME", "tutti_0"}  # the second starts the name of the .deb
        self.assertEqual(words(name, PAGES) - words(name, HEADERS + build) - self.settings - placeholders, set())

    def test_each_setting_is_described(self):
        self.assertIn("TUTTI_TIMEOUT", self.settings)
        self.assertEqual(self.settings - words(r"\| `(TUTTI_\w+)` \|", [ROOT / "docs/settings.md"]), set())


class Layers(unittest.TestCase):
    def test_includes_point_up_the_table(self):
        layers = re.findall(r"^\| `src/(\w+)` \|", (ROOT / "docs/architecture.md").read_text(), re.MULTILINE)
        self.assertCountEqual(layers, [folder.name for folder in ROOT.glob("src/*") if folder.is_dir()])
        for place, layer in enumerate(layers):
            with self.subTest(layer=layer):
                included = words(r'#include "(\w+)/', ROOT.glob(f"src/{layer}/**/*.[ch]"))
                self.assertEqual(included & set(layers[place + 1:]), set())


class Headers(unittest.TestCase):
    def test_each_function_has_a_comment(self):
        functions = [(header, before, line) for header in HEADERS for lines in [header.read_text().splitlines()]
                     for before, line in zip(lines, lines[1:]) if line.startswith(("TUTTI_API ", "static inline "))]
        self.assertTrue(functions)
        bare = [f"{header.name}: {line}" for header, before, line in functions if not re.match(r"(/| )\*.*\*/$| \*/$", before)]
        self.assertEqual(bare, [])


unittest.main()
