"""usage: check.py JOB BACKEND TUTTI-BENCH LIAR

Checks that a seeded sweep runs, verifies and sorts, and that a row can be run again."""
import json
import os
import subprocess
import sys

job, backend, bench, liar = sys.argv[1:]


def run(ranks, *arguments, preload=()):
    command = [job, backend, str(ranks), "1", *preload, bench, "--sweep", *arguments]
    done = subprocess.run(command, capture_output=True, text=True,
                          env={**os.environ, "TUTTI_FFTW_EFFORT": "estimate"})
    if done.returncode == 77:
        sys.exit(77)
    return done


def sweep(ranks, *arguments):
    """Returns the rows, and for each feature their names in the order that they ran."""
    done = run(ranks, "--json", "--progress", *arguments)
    assert done.returncode == 0, done.stdout + done.stderr
    rows = [json.loads(line) for line in done.stdout.splitlines()]
    names = {row["row"] for row in rows}
    assert rows and len(names) == len(rows) and not any(" " in name for name in names)
    assert [row["speedup"] for row in rows] == sorted(row["speedup"] for row in rows)
    for row in rows:
        assert (row["wrong"], row["ranks"], row["backend"]) == (None, ranks, backend), row
        assert abs(row["speedup"] - row["baseline_us"] / row["time_us"]) < 0.05 * row["speedup"] + 1e-3, row
    order = {}
    for name in (line.split(":")[0] for line in done.stderr.splitlines()):
        if name in names:
            order.setdefault(name.split("/")[0], []).append(name)
    return rows, order


# With a shape, a sweep ends when it has had every row, so these do not depend on the clock.
ALL = ("--seconds", "500")
rows, order = sweep(3, "--only", "collective/f32/offset/alone/preloaded/1021", *ALL)
assert len(order) == 16 and len(order["allreduce"]) == 2 * 4 + 3, order
assert "gatherv/f32/offset/preloaded/1021" in order["gatherv"]

_, order = sweep(1, "--only", "copy/zip/allreduce/f64/i16/strided/grouped/70001", *ALL)
assert {"pack", "zip-scan", "zip-argmax"} <= set(order), order
_, order = sweep(1, "--only", "rng/f32/i32/strided/recorded/10007", *ALL)
assert len(order) == 11, order
_, order = sweep(1, "--only", "fft/spectral/f32/c64/dense/alone/6x10", *ALL)
assert {"fft-columns", "c2r-2d", "fft-load", "fft-store"} <= set(order), order
_, order = sweep(1, "--only", "user/f32/offset/recorded/1021", *ALL)
assert "user-op" in order, order

# A seed gives each feature a sequence of rows, of which the time decides only how many run.
seeded = ("--only", "memcpy/fill/zip-sum/allgather", "--seconds", "1", "--least", "3", "--most", "5000")
(rows, first), (_, again), (_, other) = (sweep(1, "--seed", seed, *seeded) for seed in "778")
assert all(3 <= row["size"] <= 5000 for row in rows)
for feature in first.keys() & again.keys():
    assert all(a == b for a, b in zip(first[feature][:3], again[feature])), (first, again)
assert first.keys() & again.keys() and not any(first.get(f) == names for f, names in other.items())

worst = rows[0]["row"]
done = run(1, "--only", worst)
assert [line.split()[-1] for line in done.stdout.splitlines() if line[0] != "#"] == [worst], done

# A wrong result comes first, and fails the run.
done = run(1, "--json", "--only", "scan/memcpy/f32/plain/alone/99", *ALL, preload=("env", f"LD_PRELOAD={liar}"))
wrong = [json.loads(line)["wrong"] for line in done.stdout.splitlines()]
assert done.returncode == 1 and len(wrong) == 7 and wrong[6] is None, done
assert all(text.startswith("on rank 0, number 98 of the output") for text in wrong[:6]), wrong

for only, message in (("nonsense", "'nonsense' is not"), ("zip-math/u8", "no row has")):
    done = run(1, "--only", only)
    assert done.returncode == 2 and message in done.stderr, done
