"""usage: timeline.py BUILD cpu|cuda. Checks the files that TUTTI_TRACE writes."""
import collections
import json
import os
import pathlib
import subprocess
import sys
import tempfile

build, backend = pathlib.Path(sys.argv[1]), sys.argv[2]
job = pathlib.Path(__file__).resolve().parent.parent / "job"


def run(trace, ranks, program, *arguments):
    result = subprocess.run([job, backend, str(ranks), "1", build / "bin" / program, *arguments], text=True,
                            errors="replace", capture_output=True, env={**os.environ, "TUTTI_TRACE": str(trace)})
    if result.returncode == 77:
        sys.exit(77)
    return result


def spans(trace, ranks, program, *arguments):
    """The spans of each track, by rank and track name. They must nest, or Perfetto drops them."""
    result = run(trace, ranks, program, *arguments)
    assert result.returncode == 0, result.stdout + result.stderr
    events = json.loads(trace.read_text())
    names = {(e["name"], e["pid"], e["tid"]): e["args"]["name"] for e in events if e["ph"] == "M"}
    assert {name.split(" (")[0] for key, name in names.items() if key[0] == "process_name"} == {
        f"rank {r}" for r in range(ranks)}
    tracks = collections.defaultdict(list)
    for e in events:
        if e["ph"] == "X":
            tracks[e["pid"] - 1, names["thread_name", e["pid"], e["tid"]]].append(e)
    for track in tracks.values():
        ends = []
        for e in sorted(track, key=lambda e: (e["ts"], -e["dur"])):
            ends = [end for end in ends if end > e["ts"] + 0.01]
            assert not ends or e["ts"] + e["dur"] <= ends[-1] + 0.01, e
            ends.append(e["ts"] + e["dur"])
    return tracks


with tempfile.TemporaryDirectory() as folder:
    trace = pathlib.Path(folder) / 'a "trace".json'
    trace.write_text("what an earlier job left " * 100000)
    tracks = spans(trace, 3, "conjugate-gradient")
    counts = [collections.Counter(e["name"] for e in tracks[rank, "host"]) for rank in range(3)]
    assert counts[0]["replay"] == counts[1]["replay"] == counts[2]["replay"] > 1, counts
    assert any(e["args"]["site"].startswith("conjugate-gradient.c:") for e in tracks[2, "host"])
    if backend == "cuda":
        assert sum(e["name"] == "graph" for e in tracks[1, "GPU compute stream 0"]) == counts[1]["replay"]

    # More spans than a rank keeps, so that the ranks write in turn.
    tracks = spans(trace, 2, "tutti-perf", "allreduce", "-b", "8", "-e", "8", "-n", "5000")
    calls = [sum(e["name"] == "allreduce" for e in tracks[rank, "host"]) for rank in range(2)]
    assert calls[0] == calls[1] >= 10000, calls

    result = run(pathlib.Path(folder) / "no" / "such", 2, "monte-carlo")
    assert result.returncode != 0 and "TUTTI_TRACE" in result.stderr and "No such file" in result.stderr, result
