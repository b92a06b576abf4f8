"""usage: navier-stokes.py PROGRAM cpu|cuda

Holds the Navier-Stokes example to what is known of its equation."""
import math
import os
import subprocess
import sys
import unittest
from collections import namedtuple
from pathlib import Path

PROGRAM, BACKEND = sys.argv[1:3]
JOB = Path(__file__).resolve().parent.parent / "job"

Flow = namedtuple("Flow", "time energy enstrophy spectrum")


def launch(options, ranks=1, nodes=1, backend=BACKEND):
    flags = [f"--{name}={value}" for name, value in options.items()]
    job = subprocess.run([JOB, backend, str(ranks), str(nodes), PROGRAM, *flags], capture_output=True, text=True)
    if job.returncode == 77:
        print(job.stdout, end="", flush=True)
        os._exit(77)
    return job


def solve(options, **layout):
    job = launch(options, **layout)
    assert job.returncode == 0, job.stdout + job.stderr
    rows = [line.split() for line in job.stdout.splitlines()]
    totals = [map(float, row[1::2]) for row in rows if row[:1] == ["time"]]
    return Flow(*zip(*totals), [float(row[3]) for row in rows if row[:1] == ["shell"]])


def galerkin_spectrum(grid, steps, dt, viscosity):
    """The `waves` flow by direct sums over triads of modes, which need no transform and cannot alias."""
    span = range(-grid // 2, grid // 2)
    kk = {(x, y): x * x + y * y for x in span for y in span if 0 < 9 * (x * x + y * y) < grid * grid}
    w = dict.fromkeys(kk, 0j)
    for (x, y), amplitude in {(1, 0): 1, (0, 2): 4, (1, 2): -3j, (3, -1): 1}.items():
        w[x, y], w[-x, -y] = amplitude / 2, amplitude.conjugate() / 2
    triads = [(k, p, q, (p[1] * q[0] - p[0] * q[1]) / kk[p])
              for p in kk for q in kk if (k := (p[0] + q[0], p[1] + q[1])) in kk]

    def slope(w):
        result = {k: -viscosity * kk[k] * w[k] for k in kk}
        for k, p, q, coupling in triads:
            result[k] += coupling * w[p] * w[q]
        return result

    for _ in range(steps):
        slopes = [slope(w)]
        for part in 0.5, 0.5, 1:
            slopes.append(slope({k: w[k] + part * dt * slopes[-1][k] for k in kk}))
        w = {k: w[k] + dt / 6 * sum(n * s[k] for n, s in zip((1, 2, 2, 1), slopes)) for k in kk}
    spectrum = [0] * ((grid + 1) // 3)
    for k in kk:
        spectrum[round(math.sqrt(kk[k])) - 1] += abs(w[k]) ** 2 / kk[k] / 2
    return spectrum


class NavierStokes(unittest.TestCase):
    def assert_close(self, found, expected, tolerance):
        self.assertEqual(len(found), len(expected))
        for a, b in zip(found, expected):
            self.assertAlmostEqual(a, b, delta=tolerance * max(expected))

    def test_taylor_green_vortex_decays_as_it_should(self):
        flow = solve(dict(start="taylor-green", grid=16, power=0, viscosity=0.5, dt=0.01, steps=100, every=30), ranks=2)
        self.assertEqual(flow.time, (0, 0.3, 0.6, 0.9, 1))
        decay = [math.exp(-4 * 0.5 * time) for time in flow.time]
        self.assert_close(flow.energy, [d / 4 for d in decay], 1e-12)
        self.assert_close(flow.enstrophy, [d / 2 for d in decay], 1e-12)

    def test_energy_and_enstrophy_last_without_viscosity(self):
        flow = solve(dict(start="waves", grid=24, power=0, viscosity=0, dt=0.004, steps=500))
        self.assertGreater(flow.spectrum[-1], 1e-4, "nothing has reached the modes that could alias")
        self.assert_close(flow.energy, flow.energy[:1] * 6, 1e-9)
        self.assert_close(flow.enstrophy, flow.enstrophy[:1] * 6, 1e-9)

    def test_advection_is_that_of_the_triads(self):
        options = dict(grid=15, steps=20, dt=0.01, viscosity=0.02)
        self.assert_close(solve(dict(options, start="waves", power=0)).spectrum, galerkin_spectrum(**options), 1e-9)

    def test_the_force_has_its_power_on_its_ring(self):
        # The ring has about 370 pairs of modes, so one kick's energy varies by about 5%.
        flow = solve(dict(grid=192, ring=60, power=3, dt=0.01, steps=1))
        self.assertAlmostEqual(flow.energy[-1], 0.03, delta=0.005)
        self.assert_close([sum(flow.spectrum[58:61])], flow.energy[-1:], 1e-12)

    def test_the_flow_depends_on_the_seed_and_not_on_the_ranks(self):
        options = dict(grid=10, ring=2, power=5, dt=0.02, steps=10)  # one of four ranks holds no modes
        first = solve(options, backend="cpu")
        for ranks, nodes in (2, 2), (3, 1), (4, 1):
            self.assert_close(solve(options, ranks=ranks, nodes=nodes).spectrum, first.spectrum, 1e-11)
        self.assertNotAlmostEqual(solve(dict(options, seed=2)).energy[-1], first.energy[-1], places=3)

    def test_a_flow_that_blows_up_is_an_error(self):
        job = launch(dict(start="waves", grid=16, dt=10, steps=20))
        self.assertNotEqual(job.returncode, 0)
        self.assertIn("take a smaller --dt", job.stderr)


unittest.main(argv=sys.argv[:1] + sys.argv[3:])
