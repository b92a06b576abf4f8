"""usage: samples.py LIBRARY_FOLDER cpu|cuda

Compiles the C that the manual shows, with $MPICC.

A `c` block with no `main` is a fragment, which may use the variables of assumed.h. One with a `main`
runs on two ranks, and so does that program as changed by each `diff` block after it. The run must print the lines
of an `output` block that follows, or fail with those of an `error` block. In both, `...` is any text."""
import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path

from pages import PAGES, ROOT, blocks

LIBRARY, BACKEND = Path(sys.argv[1]).resolve(), sys.argv[2]
PROMISES = "output", "error"
COMPILER = [os.environ.get("MPICC", "mpicc"), "-std=c11", "-Wall", "-Wextra", "-Wpedantic", "-Wno-unused", "-Werror",
            f"-I{ROOT}/include"]


def compile_fragments(fragments):
    source = f'#include "{ROOT}/tests/manual/assumed.h"\n'
    for number, (page, block) in enumerate(fragments):
        source += f'int fragment_{number}(void) {{\n#line {block.line} "{page.name}"\n{block.text}return 0; }}\n'
    with tempfile.NamedTemporaryFile("w", suffix=".c") as file:
        print(source, file=file, flush=True)
        return subprocess.run([*COMPILER, "-fsyntax-only", file.name]).returncode == 0


def patched(program, diff):
    lines = diff.splitlines(keepends=True)
    old, new = ("".join(line[1:] for line in lines if line[0] != other) for other in "+-")
    assert program.count(old) == 1, f"this must stand once in the program before it:\n{old}"
    return program.replace(old, new)


def run(program, promise):
    """Returns what is wrong, or None."""
    named = re.match(r"/\* ([\w-]+\.c)", program)  # messages quote the file's name
    name = named[1] if named else "program.c"
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, name).write_text(program)
        link = [f"-L{LIBRARY}", f"-Wl,-rpath,{LIBRARY}", "-ltutti", "-lm"]
        if subprocess.run([*COMPILER, name, "-o", "program", *link], cwd=folder).returncode:
            return "it does not build"
        job = subprocess.run([ROOT / "tests/job", BACKEND, "2", "1", "./program"], cwd=folder, capture_output=True, text=True)
    if job.returncode == 77:
        print(job.stdout, end="")
        sys.exit(77)
    fails = promise is not None and promise.language == "error"
    if (job.returncode != 0) != fails:
        return f"it exits with {job.returncode}:\n{job.stdout}{job.stderr}"
    printed = job.stderr if fails else job.stdout
    for line in promise.text.splitlines() if promise else []:
        if not re.search("^" + ".*".join(map(re.escape, line.split("..."))) + "$", printed, re.MULTILINE):
            return f"it does not print `{line}`, but:\n{printed}"
    return None


def main():
    fragments, runs, wrong = [], 0, 0
    for page in PAGES:
        found, program = [block for block in blocks(page) if block.language in ("c", "diff", *PROMISES)], None
        for block, after in zip(found, found[1:] + [None]):
            if block.language == "c" and "int main(" not in block.text:
                fragments.append((page, block))
                continue
            if block.language == "c":
                source = program = block.text
            elif block.language == "diff" and program:
                source = patched(program, block.text)
            else:
                continue
            runs += 1
            if problem := run(source, after if after and after.language in PROMISES else None):
                wrong += 1
                print(f"{page.name}:{block.line}: {problem}")
    assert fragments and runs, "no code was found"
    if not compile_fragments(fragments):
        sys.exit("a fragment does not compile; if it only lacks a variable, declare that in tests/manual/assumed.h")
    print(f"{len(fragments)} fragments compile, and {runs - wrong} of {runs} programs do as the manual says")
    sys.exit(wrong > 0)


main()
