"""Tests random-field as its users run it. tests/programs starts this; NumPy is not needed.

usage: random-field.py PROGRAM cpu|cuda SCRATCH
"""
import array
import ast
import cmath
import collections
import itertools
import math
import os
import pathlib
import subprocess
import sys
import xml.etree.ElementTree as xml

HERE = pathlib.Path(__file__).resolve().parent
PROGRAM, BACKEND = sys.argv[1:3]
os.chdir(sys.argv[3])
BOX = 100
OUT, PLOT = pathlib.Path("field.npy"), pathlib.Path("plot.svg")
ROWS = [(0.015625, 4096), (0.25, 64), (1, 8), (16, 0.125)]


def power(k):
    """The power law that ROWS lie on."""
    return 8 * k**-1.5


def rows_as(pattern):
    return "".join(pattern.format(k=k, p=p, i=i) for i, (k, p) in enumerate(ROWS))


PLAIN = rows_as("{k} {p}\n")


def run(text=PLAIN, *more, ranks=1, grid=4, backend=BACKEND, name="table.txt", wrapper=()):
    pathlib.Path(name).write_bytes(text if isinstance(text, bytes) else text.encode())
    done = subprocess.run(
        [HERE / "job", backend, str(ranks), "1", *wrapper, PROGRAM, "--spectrum", name,
         "--grid", str(grid), "--box", str(BOX), "--seed", "7", "--out", OUT, *more],
        capture_output=True, text=True, errors="replace", check=False)
    if done.returncode == 77:
        print(done.stdout, end="")
        sys.exit(77)
    return done


def load(grid):
    """Reads version 1.0 of NumPy's format."""
    data = OUT.read_bytes()
    start = 10 + int.from_bytes(data[8:10], "little")
    assert data[:8] == b"\x93NUMPY\1\0" and start % 64 == 0 and data[start - 1:start] == b"\n"
    assert ast.literal_eval(data[10:start].decode()) == {
        "descr": "<f8" if sys.byteorder == "little" else ">f8",
        "fortran_order": False, "shape": (grid,) * 3}
    assert len(data) == start + 8 * grid**3
    return array.array("d", data[start:])


def make(*arguments, grid=4, **options):
    """Returns the field, and the printed shells."""
    OUT.unlink(missing_ok=True)
    done = run(*arguments, grid=grid, **options)
    assert done.returncode == 0, (arguments, options, done.stderr)
    lines = [line for line in done.stdout.splitlines() if not line.startswith("#")]
    return load(grid), [[float(word) for word in line.split()] for line in lines]


def same(a, b):
    bound = 1e-11 * max(map(abs, a))
    return all(abs(x - y) <= bound for x, y in zip(a, b))


def shells_of(field, n):
    """By a direct DFT: each shell's modes, as k and measured power."""
    roots = [[cmath.exp(-2j * math.pi * j * k / n) for j in range(n)] for k in range(n)]
    for _ in range(3):
        lines = [field[at:at + n] for at in range(0, n**3, n)]
        field = [sum(x * w for x, w in zip(line, root)) for root in roots for line in lines]
    shells = collections.defaultdict(list)
    for at, mode in zip(itertools.product(range(n), repeat=3), field):
        radius = math.hypot(*(min(i, n - i) for i in at))
        shells[round(radius)].append((2 * math.pi / BOX * radius, abs(mode)**2 * BOX**3 / n**6))
    assert shells.pop(0)[0][1] < 1e-20, "the mean is not zero"
    return [shells[radius] for radius in sorted(shells)]


def check_spectrum(field, printed, grid):
    shells = shells_of(field, grid)
    assert len(shells) == len(printed)
    for modes, row in zip(shells, printed):
        count = len(modes)
        measured = sum(p for _, p in modes) / count
        wanted = sum(power(k) for k, _ in modes) / count
        error = math.sqrt(2 * sum(power(k)**2 for k, _ in modes)) / count
        mine = [sum(k for k, _ in modes) / count, measured, wanted, error, count]
        assert all(math.isclose(a, b, rel_tol=1e-6) for a, b in zip(row, mine)), (row, mine)
        assert abs(measured - wanted) < 4.5 * error, row
    ratios = [p / power(k) for modes in shells for k, p in modes]
    assert abs(sum(ratios) / len(ratios) - 1) < 4 * math.sqrt(2 / len(ratios))


def test_any_rank_count():
    # On the smallest grid, some ranks hold nothing.
    for grid, counts in (30, (1, 2, 3, 4)), (13, (1, 4)), (2, (3,)):
        first, _ = make(grid=grid, backend="cpu")
        for ranks in counts:
            field, printed = make(grid=grid, ranks=ranks)
            assert same(first, field), f"grid {grid} on {ranks} ranks is not one CPU rank's"
            check_spectrum(field, printed, grid)
    assert not same(first, make(PLAIN, "--seed", "8", grid=2)[0]), "the seed changes nothing"


def test_plot():
    name = os.fsdecode("a<b>&'é\"\1".encode() + b"\xff.csv")
    example = (HERE.parent / "examples/random-field/spectrum.csv").read_text()
    _, printed = make(example, "--plot", PLOT, name=name, grid=16)
    chart = xml.parse(PLOT)
    assert len(chart.findall("{*}circle")) == len(printed) and chart.find("{*}polyline") is not None
    assert chart.find("{*}text").text.startswith("a<b>&'é\"")
    field, _ = make("0 0\n9 0\n", "--plot", PLOT)
    assert not any(field) and "nan" not in PLOT.read_text() and "inf" not in PLOT.read_text()


# Reading a table is the same on both backends, so the CPU, which starts sooner, does it.
def test_forms_of_table():
    first, _ = make(backend="cpu")
    for text in (
        "#   k/h    P\n" + rows_as("   {k:.6E}   {p:.6E}\n"),  # CAMB
        "# Matter power spectrum, z=0\n#  1:k (h/Mpc)  2:P (Mpc/h)^3\n" + rows_as(" {k:e} \t{p:e} \n"),
        "\ufeffk,P(k),note\r\n\r\n" + rows_as('{k},"{p}","a; b, c"\r\n,,\r\n'),
        "P [(Mpc/h)^3]  k [h/Mpc]\n" + rows_as("{p}  {k}\n"),
        "P,k,note\n" + rows_as("{p},{k},\n"),
        "k,P_err,P\n" + rows_as("{k},1,{p}\n"),
        "Run of May\nk;P\n" + rows_as("{k};{p}\r").replace(".", ","),
        ",P,k\nunit,Mpc^3,h/Mpc\n" + rows_as("{i}, {p}, {k} # why\n"),
        "\n".join(reversed(rows_as("{k:.6E}\t{p:.6E}\t7\n").replace("E", "D").splitlines())),
    ):
        assert same(first, make(text, backend="cpu")[0]), text


def files():
    return {name: pathlib.Path(name).read_bytes() for name in os.listdir() if name != "table.txt"}


def refused(words, *arguments, **options):
    """A failed run says why, once, and changes no file."""
    before = files()
    done = run(*arguments, **options)
    assert done.returncode != 0 and done.stderr.count(words) == 1, (words, done.stderr)
    assert files() == before, f"files changed after: {words}"


def test_bad_tables():
    make(PLAIN, "--plot", PLOT, "--seed", "9")
    for text, words in (
        ("", "table.txt is empty"),
        ("k P\n# none\n", "none of its 2 lines starts with a number"),
        ("k P\n1 2\n", "line 2: this is the only row"),
        ("k\tgrowth factor\tP\n0.01\t2\t3\n", "line 2: it has 3 columns, and the header has 4 names"),
        ("k,P\r\n\r\n0.01,1\r\n0.1,1O\r\n", "line 4: P(k) is '1O', which is not a number"),
        ("0.01,1,5\n0.1,,5\n", "line 2: P(k) is missing"),
        ("0.01\t1\t5\n0.1\t\t5\n", "line 2: it has 2 of the 3 columns"),
        ("0.01\t1\t5\n\t2\t5\n", "line 2: it has 2 of the 3 columns"),
        ("k,P\n#DIV/0!,1\n", "line 2: k is '#DIV/0!', which is not a number"),
        ("0,01 1,5\n", "line 1: P(k) is '01 1', which is not a number"),
        ('0.01,"1,234"\n', "line 1: P(k) is '1,234', but earlier numbers have '.'"),
        ("0.01 1\n9 nan\n", "line 2: P(k) is 'nan', which is not finite"),
        ("-2 1\n1 1\n", "line 1: k is -2, which is negative"),
        ("0.01 1\n0.01 2\n", "line 2: k is 0.01, as on line 1"),
        (PLAIN + PLAIN, "line 5: k is out of order"),
        ("1 1\n9 1\n", "line 1: the table starts at k = 1"),
        ("0.01 1\n0.1 1\n", "line 2: the table ends at k = 0.1"),
        (PLAIN.encode("utf-16"), "line 1: this is binary or UTF-16"),
    ):
        refused(words, text, backend="cpu")


def test_failed_runs():
    make(PLAIN, "--plot", PLOT, "--seed", "9")
    refused("line 5: k is 'end'", PLAIN + "end\n", ranks=3)
    refused("cannot open nothing.txt", PLAIN, "--spectrum", "nothing.txt")
    refused("cannot write no/plot.svg", PLAIN, "--plot", "no/plot.svg", ranks=2)
    refused("are one file", PLAIN, "--plot", f"./{OUT}")
    refused("would overwrite the table", PLAIN, "--out", "table.txt")
    refused("overflows", "0.01 1e300\n9 1e300\n")
    # This one fails last of all, when both drafts are complete.
    refused("cannot print the spectrum", PLAIN, "--plot", PLOT, ranks=2,
            wrapper=("sh", "-c", 'exec "$@" >/dev/full', "sh"))


for test in test_any_rank_count, test_plot, test_forms_of_table, test_bad_tables, test_failed_runs:
    test()
    print("passed:", test.__name__, flush=True)
