"""usage: jobs.py BIN_FOLDER [SUITE...]

Starts small jobs, and checks where their ranks went and what tutti-info says of them."""
import json
import os
import pty
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

HERE = Path(__file__).resolve().parent
BIN = Path(sys.argv.pop(1))
PROBE, INFO = BIN / "placement-probe", BIN / "tutti-info"
EIGHT_GPUS, UNEVEN = HERE / "eight-gpus.xml", HERE / "uneven.xml"
CPUS = sorted(os.sched_getaffinity(0))
CLEAN = {name: value for name, value in os.environ.items()
         if not name.startswith(("TUTTI_", "SLURM_", "CUDA_VISIBLE", "HWLOC_"))}
CLEAN.update(TUTTI_BACKEND="cpu", TUTTI_TIMEOUT="30")
WITH_MPI_SETTINGS = ["sh", "-c", '. "$0" && exec "$@"', HERE / "../../scripts/mpi-settings.sh"]
# MPICH does not start if its own shared memory is restricted, unless it is kept to loopback sockets.
MPICH_ON_SOCKETS = dict(MPIR_CVAR_NOLOCAL="1", MPIR_CVAR_CH4_NETMOD="ofi", FI_PROVIDER="tcp", FI_TCP_IFACE="lo")
MPIEXEC = os.environ.get("MPIEXEC", "mpiexec")
# Even so, MPICH 5 starts with files of 1040 KiB in /dev/shm.
IS_MPICH = "HYDRA" in subprocess.run([MPIEXEC, "--version"], text=True, capture_output=True).stdout

needs_cpus_0_and_1 = unittest.skipUnless({0, 1} <= set(CPUS), "CPUs 0 and 1 are not allowed")


def run(*command, **settings):
    return subprocess.run([*WITH_MPI_SETTINGS, "timeout", "-k", "5", "100", *command], text=True,
                          capture_output=True, stdin=subprocess.DEVNULL, env={**CLEAN, **settings})


def job(*ranks, within=(), **settings):
    """Each rank is a command. Only the ranks get the settings, and not the launcher."""
    words = [*within, MPIEXEC]
    for rank in ranks:
        words += ["-n", "1", "env", *(f"{k}={v}" for k, v in settings.items()), *rank, ":"]
    return run(*words[:-1])


def lines(done):
    assert done.returncode == 0, done.stderr
    return sorted(map(json.loads, done.stdout.splitlines()), key=lambda rank: rank["rank"])


def probe(*ranks, **settings):
    found = lines(job(*ranks, **settings))
    assert len(found) == len(ranks), found
    return found


def column(ranks, key):
    return [rank[key] for rank in ranks]


def kinds(report):
    return {finding["kind"]: finding for finding in report["findings"]}


def machine(description):
    """Settings under which hwloc takes this machine for another."""
    return {"HWLOC_SYNTHETIC": description, "HWLOC_THISSYSTEM": "1"}


@needs_cpus_0_and_1
class Binding(unittest.TestCase):
    def probe(self, *ranks, **settings):
        ranks = [["taskset", "-c", "0,1", PROBE, *words] for words in ranks]
        found = probe(*ranks, **{**machine("package:2 numa:1 core:1 pu:1"), **settings})
        self.assertEqual(column(found, "error"), [""] * len(ranks))
        return found

    def test_unbound_ranks_are_bound_until_the_end(self):
        ranks = self.probe([], ["old-config"])
        self.assertEqual(column(ranks, "during"), [[0], [1]])
        self.assertEqual(column(ranks, "after"), [[0, 1], [0, 1]])
        self.assertEqual(column(ranks, "numa_node"), [0, 1])
        if ranks[0]["preferred_nodes"] != -1:  # a container may hide memory policies
            self.assertEqual(ranks[0]["preferred_nodes"], 1 << 0)

    def test_a_later_move_by_the_program_stands(self):
        self.assertEqual(column(self.probe(["move-to=1"], []), "after"), [[1], [0, 1]])

    def test_ranks_stay_where_they_are(self):
        for why, ranks in {
            "one rank declines": lambda: self.probe([], ["keep"]),
            "the user declines": lambda: self.probe([], [], TUTTI_BIND=0),
            "one is bound": lambda: self.probe(["on=1"], []),
            "they outnumber the cores": lambda: self.probe([], [], []),
            "they are a part of the job": lambda: self.probe(*[["pairs"]] * 4),
            "the launcher gave them a socket": lambda: self.probe(
                [], [], **machine("package:2 numa:1 core:2 pu:1")),
            "hwloc describes another machine": lambda: self.probe([], [], HWLOC_THISSYSTEM=0),
        }.items():
            with self.subTest(why):
                found = ranks()
                self.assertEqual(column(found, "during"), column(found, "before"))


class Launchers(unittest.TestCase):
    """A process without a launcher of its own MPI is a world of one, whatever else started it."""
    TASK = {"SLURM_NTASKS": "16", "SLURM_STEP_NUM_TASKS": "16", "SLURM_PROCID": "5"}

    def error(self, *words, **settings):
        return lines(run(PROBE, *words, **settings))[0]["error"]

    def test_tasks_that_are_each_a_world_are_refused(self):
        self.assertRegex(self.error(**self.TASK),
                         "srun started 16 tasks.* has 1 rank.*--mpi=pmix.*TUTTI_SINGLETONS=1")
        self.assertRegex(self.error(PMI_SIZE="4"), "started 4 tasks.*mpirun of the MPI library")

    def test_srun_in_an_interactive_shell_is_checked(self):
        self.assertIn("16 tasks", lines(run("setsid", "-w", PROBE, SLURM_PTY_PORT="1",
                                            **self.TASK))[0]["error"])

    def test_a_task_farm_can_say_so(self):
        self.assertEqual(self.error(TUTTI_SINGLETONS="1", **self.TASK), "")
        self.assertEqual(self.error("self", **self.TASK), "")

    def test_a_lone_process_in_a_batch_script_runs(self):
        self.assertEqual(self.error(SLURM_NTASKS="16", SLURM_NPROCS="16", SLURM_PROCID="0"), "")

    def test_a_lone_process_in_an_interactive_shell_runs(self):
        terminal, shell = pty.openpty()
        done = run("sh", "-c", 'exec setsid -w -c "$0" <"$1"', PROBE, os.ttyname(shell),
                   SLURM_PTY_PORT="1", **self.TASK)
        os.close(shell)
        os.close(terminal)
        self.assertEqual(lines(done)[0]["error"], "")

    def test_small_communicators_of_a_proper_job_run(self):
        self.assertEqual(column(probe(*[[PROBE, "self"]] * 2, **self.TASK), "error"), ["", ""])
        self.assertEqual(column(probe([PROBE], **self.TASK), "error"), [""])

    def test_the_local_rank_comes_from_mpi(self):
        self.assertEqual(column(probe(*[[PROBE]] * 3, SLURM_LOCALID=0), "local_rank"), [0, 1, 2])


@needs_cpus_0_and_1
class Devices(unittest.TestCase):
    """On the eight-GPU machine, CPU 0 is near GPUs 0 to 3, and CPU 1 is near 4 to 7."""
    PRETEND = {"TUTTI_BACKEND": "cuda", "HWLOC_XMLFILE": str(EIGHT_GPUS), "HWLOC_THISSYSTEM": "1",
               "LD_PRELOAD": os.environ.get("PRETEND_DRIVER", "")}

    def gpus(self, *ranks, **settings):
        return column(probe(*ranks, **self.PRETEND, **settings), "gpu")

    def test_a_task_takes_the_one_gpu_that_it_sees(self):
        tasks = [[f"CUDA_VISIBLE_DEVICES={gpu}", PROBE, "on=0"] for gpu in (2, 7)]
        self.assertEqual(self.gpus(*tasks), [2, 7])

    def test_gpus_are_told_apart_by_uuid(self):
        tasks = [[f"CUDA_VISIBLE_DEVICES={gpus}", PROBE, "on=0"]
                 for gpus in ("GPU-01,GPU-02", "GPU-01")]
        self.assertEqual(self.gpus(*tasks), [2, 1])

    def test_locality_follows_the_pci_address(self):
        ranks = [[PROBE, f"on={cpu}"] for cpu in (1, 1, 0, 1)]
        self.assertEqual(self.gpus(*ranks, CUDA_VISIBLE_DEVICES="3,6,5,4"), [6, 5, 3, 4])

    def test_slurm_s_local_id_is_not_believed(self):
        self.assertEqual(self.gpus(*[[PROBE, "on=1"]] * 3, SLURM_LOCALID=0), [4, 5, 6])

    def test_the_program_s_choice_stands(self):
        ranks = [PROBE, "on=0"], [PROBE, "on=0", "device=0"], [PROBE, "on=0", "current=7"]
        self.assertEqual(self.gpus(*ranks), [1, 0, 7])

    def test_a_device_that_is_not_there_is_an_error_on_all_ranks(self):
        for rank in probe([PROBE], [PROBE, "device=8"], **self.PRETEND):
            self.assertIn("config.device is 8, and 8 GPUs are visible", rank["error"])

    def test_separate_communicators_take_separate_gpus(self):
        self.assertEqual(self.gpus(*[[PROBE, "self"]] * 3), [0, 1, 2])
        farm = run(PROBE, "self", **Launchers.TASK, **self.PRETEND)
        self.assertEqual(column(lines(farm), "gpu"), [5])


class Info(unittest.TestCase):
    def report(self, done, status=0):
        self.assertEqual(done.returncode, status, done.stderr)
        return json.loads(done.stdout)

    def plan(self, xml, ranks):
        return self.report(run(INFO, "--json", "--topology", xml, f"--ranks={ranks}"))

    def test_each_tier_is_shown_and_checked(self):
        report = self.report(job(*[[INFO, "--json"]] * 4, TUTTI_EMULATE_NODES="0,1,0,0"))
        self.assertIsNone(report["error"])
        self.assertEqual(column(report["ranks"], "node"), [0, 1, 0, 0])
        self.assertEqual([list(tiers.values()) for tiers in column(report["ranks"], "transports")],
                         [[None, near, "mpi"] for near in ("shm", None, "shm", "shm")])
        self.assertEqual([(check["tier"], check["ranks"], check["error"]) for check in report["checks"]],
                         [("node", 3, None), ("network", 2, None), ("all", 4, None)])
        first = report["ranks"][0]
        self.assertEqual((first["host"], first["backend"]), (os.uname().nodename[:63], "cpu"))
        self.assertEqual([name for name, version in first["versions"].items() if version],
                         ["Tutti", "MPI", "hwloc", "FFTW"])

    def test_the_table(self):
        done = job(*[["taskset", "-c", str(CPUS[0]), INFO]] * 2)
        self.assertEqual(done.returncode, 0, done.stderr)
        self.assertRegex(done.stdout, rf"^rank +host +node +CPUs .*\n0 +\S+ +0 +{CPUS[0]} .* shm .*\n1 ")
        self.assertRegex(done.stdout, r"\nnode +shm +2 .* correct\n")
        self.assertRegex(done.stdout, r"\ncrowded \(ranks 0-1\).*\n.*--cpus-per-task")

    def test_a_failed_set_up_is_reported(self):
        done = run(INFO, "--json", **Launchers.TASK)
        self.assertIn("--mpi=pmix", self.report(done, 1)["error"])
        self.assertIn("--mpi=pmix", done.stderr)

    def test_a_failed_check_is_reported(self):
        short_of_memory = ["prlimit", f"--fsize={(1100 if IS_MPICH else 1024) << 10}", INFO, "--json"]
        report = self.report(job(short_of_memory, PMIX_MCA_gds="hash", **MPICH_ON_SOCKETS), 1)
        self.assertEqual(len(report["ranks"]), 1)
        self.assertIn("ulimit -f", report["checks"][0]["error"])

    def in_namespace(self, flags, script):
        if run("unshare", *flags, "true").returncode != 0:
            self.skipTest("namespaces need root")
        return ["unshare", *flags, "sh", "-c", script + ' && exec "$@"', "sh"]

    def test_a_small_shm_is_found(self):
        container = self.in_namespace(["--mount"], "mount -t tmpfs -o size=64m shm /dev/shm")
        done = job([INFO, "--json"], [INFO, "--json"], within=container,
                   OMPI_MCA_btl_vader_backing_directory="/tmp", **MPICH_ON_SOCKETS)
        found = kinds(self.report(done))
        self.assertRegex(found["small-shm"]["problem"], r"6[1-4] MiB free" if IS_MPICH else "64 MiB free")
        self.assertIn("--shm-size", found["small-shm"]["remedy"])

    def test_ranks_that_cannot_share_memory_are_found(self):
        apart = self.in_namespace(["--pid", "--fork", "--mount-proc"], "true")
        done = job([INFO, "--json"], [*apart, INFO, "--json"],
                   OMPI_MCA_btl_vader_single_copy_mechanism="none", **MPICH_ON_SOCKETS)
        report = self.report(done)
        self.assertEqual(kinds(report)["separate-memory"]["ranks"], "0-1")
        self.assertEqual(column(report["checks"], "tier"), ["network", "all"])

    def test_a_plan_for_another_machine(self):
        report = self.plan(EIGHT_GPUS, 8)
        self.assertEqual(column(report["ranks"], "nic"), [f"mlx5_{n}" for n in range(8)])
        self.assertEqual(report["findings"], [])
        rank = report["ranks"][4]
        self.assertEqual((rank["cpus"], rank["numa_node"], rank["gpu"]["pci"]),
                         ("1,3,17,19", 1, "0000:93:00.0"))

    def test_a_plan_has_findings(self):
        self.assertIn("see 8 GPUs and use 6", kinds(self.plan(EIGHT_GPUS, 6))["idle-gpus"]["problem"])
        self.assertEqual(kinds(self.plan(UNEVEN, 4))["no-mps"]["ranks"], "0-1")
        self.assertEqual(set(kinds(self.plan(UNEVEN, 13))), {"no-mps", "crowded"})

    def test_names_stay_text(self):
        with tempfile.NamedTemporaryFile("w") as xml:
            xml.write(UNEVEN.read_text().replace("mlx5_0", r"a&quot;\%s"))
            xml.flush()
            self.assertEqual(self.plan(xml.name, 1)["ranks"][0]["nic"], r'a"\%s')

    def test_mistakes_are_named(self):
        for words, status, message in [
            (["--jsno"], 2, "unknown option --jsno"),
            (["now"], 2, "unknown argument now"),
            (["--ranks"], 2, "a value must follow --ranks"),
            (["--ranks", "2"], 2, "go together"),
            (["--json", "--diagnose", HERE], 2, "no other option"),
            (["--diagnose", HERE / "absent"], 1, "absent"),
            (["--topology", UNEVEN, "--ranks", "2x"], 2, "not 2x"),
            (["--topology", UNEVEN, "--ranks", "0"], 2, "not 0"),
            (["--topology", UNEVEN, "--ranks", "5000"], 1, "1 to 4096 ranks"),
            (["--topology", HERE / "absent.xml", "--ranks", "2"], 1, "absent.xml': No such file"),
            (["--topology", __file__, "--ranks", "2"], 1, "is not a topology"),
        ]:
            with self.subTest(words):
                done = run(INFO, *words)
                self.assertEqual((done.returncode, done.stdout), (status, ""))
                self.assertIn(message, done.stderr)


unittest.main(verbosity=2)
