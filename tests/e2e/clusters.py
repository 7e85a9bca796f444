"""For tests of jobs that span hosts."""

import json
import os
import re
import signal
from contextlib import suppress
from pathlib import Path

from harness import ASSAY, WORKLOADS, AssayTest, messages, named
from hosts import LOGIN, TEMPORARY
from slurm import wait_until

PROFILE = [ASSAY, "profile", "-q", "-o", "run"]
TICKS_PER_S = 100  # Of steady_writer.c, at most.
BOUND_S = 5 + 1  # The stated bound, and time for the copy.
MINE = "libm.so.6"  # Stands for a library that the user preloads.

# What a rank sees: its variables, the libraries in it, and its arguments.
SHOW = f"""#!/bin/sh
echo "A=$A B=$B mine=$(grep -c -m1 {MINE} /proc/$$/maps)$ASSAY_READY_LAUNCHER $*"
"""


def forms(launcher, *program, flags=()):
    return {
        "assay first": [*PROFILE, *flags, *launcher, *program],
        "launcher first": [*launcher, *PROFILE, *flags, *program],
    }


def kill_at_once(processes):
    for number in (signal.SIGSTOP, signal.SIGKILL):
        for process in processes:
            with suppress(ProcessLookupError):
                os.kill(process.pid, number)


class ClusterTest(AssayTest):
    def enter(self, cluster):
        self.cluster = cluster.__enter__()
        self.addCleanup(cluster.__exit__)
        return cluster

    def script(self, name, text):
        path = self.folder / name
        path.write_text(text)
        path.chmod(0o755)
        return path

    def clear(self):
        self.call("sh", "-c", "rm -rf run.* ticks.* stop")

    def start_writers(self, command, ranks, host=LOGIN):
        """Starts a job of steady_writer.c, and waits until each rank's record has been copied."""
        self.clear()
        job = self.cluster.start(host, *command)
        for _ in range(ranks):
            self.assertEqual(job.stdout.readline(), "ready\n")
        return job

    def outlast_the_bound(self):
        """Waits until the writers have done more than a kill may lose."""
        ticks = (BOUND_S + 1) * TICKS_PER_S
        files = list(self.folder.glob("ticks.*"))
        wait_until(lambda: all(path.stat().st_size > ticks for path in files), "the ticks", 60)

    def stop_writers(self, job):
        (self.folder / "stop").touch()
        _, errors = job.communicate(timeout=60)
        self.assertEqual(job.returncode, 0, errors)

    def assays(self, host):
        return [process for process in self.cluster.processes(host) if process.name == "assay"]

    def leftovers(self):
        """assay's processes and folders, on all hosts that are still there."""
        found = []
        for host in (LOGIN, *self.cluster.nodes):
            if self.cluster.is_up(host):
                found += self.assays(host)
                for folder in TEMPORARY:
                    names = (path.name for path in self.cluster.path(host, folder).iterdir())
                    found += [name for name in names if re.fullmatch("assay-[0-9a-f]{16}", name)]
        return found

    def assert_clean(self):
        wait_until(lambda: not self.leftovers(), "assay to leave the nodes", 3)
        self.assertEqual(list(self.folder.glob("*.assay.d")), [])

    def hosts_of_ranks(self, name="run"):
        sql = "SELECT DISTINCT rank, name FROM process JOIN host ON host.id = host ORDER BY 1, 2"
        return [host for _, host in self.query(sql, name=name)]

    def notes(self, name="run"):
        """But for those on the stand-in for ssh, and on test programs that use no MPI."""
        rows = self.query("SELECT message FROM note", name=name)
        usual = ("Processes that belong to no rank", "No rank was seen to start MPI")
        return " ".join(message for (message,) in rows if not message.startswith(usual))

    def known_split(self, mpi):
        return self.build(WORKLOADS / "known_split.c", mpi=mpi, output=f"known_split.{mpi}")

    def assert_known_split(self, output, hosts):
        truth = json.loads(re.search("{.*}", output)[0])
        report = self.report()
        reductions = named(report["mpi"]["calls"], "MPI_Allreduce")
        self.assertEqual(reductions["count"], truth["allreduce_calls"])
        self.assertEqual(reductions["sent_bytes"], 8 * truth["allreduce_calls"])
        written = self.written("checkpoint")
        self.assertEqual(sum(written.values()), truth["written_bytes"])
        self.assertEqual(self.hosts_of_ranks(), hosts)
        self.assertEqual(self.notes(), "")
        # Each host's monotonic clock is a day off the others'.
        outside = "SELECT rank FROM process, run_row WHERE end_s > wall_s + 0.1 OR start_s <= 0"
        self.assertEqual(self.query(outside), [])
        self.assert_clean()

    def written(self, prefix, name="run"):
        rows = self.query(
            "SELECT data_file.path, sum(out_bytes) FROM cost JOIN data_file ON data_file.id = file"
            " GROUP BY 1",
            name=name,
        )
        return {Path(path).name: n for path, n in rows if Path(path).name.startswith(prefix)}

    def assert_ticks(self, ranks, lost_s=0, host=""):
        """The profile has all that steady_writer.c wrote, but for its last seconds."""
        recorded = self.written("ticks")
        files = list(self.folder.glob(f"ticks.{host}*"))
        self.assertEqual(len(files), ranks)
        for path in files:
            size = path.stat().st_size
            self.assertLessEqual(recorded[path.name], size)
            self.assertGreaterEqual(recorded[path.name], size - lost_s * TICKS_PER_S, path.name)

    def killed(self):
        return messages(self.report(), "killed")

    def assert_forwards(self, launcher, expected, env=None, program=("./show",)):
        """The ranks of both nodes see what they see without assay, and are recorded."""
        self.clear()
        self.script("show", SHOW)
        env = {"A": "a", "ASAN_OPTIONS": "verify_asan_link_order=0", **(env or {})}
        done = self.cluster.run(LOGIN, *PROFILE, *launcher, *program, env=env)
        self.assertEqual([line.strip() for line in done.stdout.splitlines()], [expected] * 2)
        self.assertEqual(self.hosts_of_ranks(), self.cluster.nodes)
