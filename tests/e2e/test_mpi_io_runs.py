# ctest: run alone
"""Sizes of messages and transfers, and advice on imbalance, from real runs."""

import os
import re
import unittest

from harness import MPIS, WORKLOADS, AssayTest, messages, mpirun, named

ONE_THREAD = {"OMP_NUM_THREADS": "1"}


def sizes(rows, kind):
    return {row["most_bytes"]: row["count"] for row in rows if row["kind"] == kind}


class Sizes(AssayTest):
    def test_of_messages(self):
        for mpi in MPIS:
            with self.subTest(mpi):
                self.profile(*mpirun(mpi, 2), self.build("mpi_sizes.c", mpi=mpi))
                report = self.report()
                rows = report["mpi"]["sizes"]
                self.assertEqual(
                    sizes(rows, "point_to_point"),
                    {0: 2, 1: 2, 2: 2, 4: 4, 8: 2, 128: 6, 1024: 2, 2048: 2},
                )
                self.assertEqual(sizes(rows, "collective"), {8: 2, 64: 2})
                self.assertEqual(sizes(rows, "one_sided"), {16: 2, 512: 2})
                self.assertEqual(sizes(report["io"]["sizes"], "write")[65536], 2)
                self.assertEqual(sizes(report["io"]["sizes"], "read")[32768], 2)
                self.assertEqual(
                    sum(row["bytes"] for row in rows if row["kind"] == "point_to_point"),
                    named(report["mpi"]["kinds"], "point_to_point", "kind")["sent_bytes"],
                )
                (long_s,), (all_s,) = self.query(
                    "SELECT total(time_s) FROM call_duration UNION ALL"
                    " SELECT total(time_s) FROM mpi_calls"
                )
                self.assertAlmostEqual(long_s, all_s, delta=200e-6)  # Of under 100 quick calls.

    def test_of_reads_and_writes(self):
        self.profile(
            "dd", "if=/dev/zero", "of=out", "ibs=3000", "obs=100", "count=7", "status=none"
        )
        rows = self.report()["io"]["sizes"]
        self.assertEqual(sizes(rows, "write"), {128: 210})
        self.assertEqual(
            self.query("SELECT sum(bytes) FROM io_sizes WHERE kind = 'read'"),
            self.query("SELECT sum(read_bytes) FROM files"),
        )
        self.assertGreaterEqual(sizes(rows, "read")[4096], 7)

    def test_a_named_pipe_is_not_a_slow_file(self):
        os.mkfifo(self.folder / "queue")
        self.profile("sh", "-c", "(sleep 0.2; echo word > queue) & exec cat queue")
        report = self.report()
        self.assertGreater(report["split_s"]["io"], 0.05)
        self.assertEqual(messages(report, "slow_io"), "")


class Imbalance(AssayTest):
    def advice(self):
        return [row for row in self.report()["findings"] if row["severity"] == "advice"]

    def check_first(self, function):
        advice = self.advice()
        if any(row["kind"] == "oversubscription" for row in advice):
            self.skipTest("the machine is busy")
        self.assertEqual((advice[0]["kind"], advice[0]["ranks"]), ("load_imbalance", "0"))
        self.assertIn(function, " ".join(frame["function"] for frame in advice[0]["stack"]))

    def check_absent(self, least_s, most_s, in_mpi_s):
        """The times are the program's own."""
        if least_s < 0.9 * most_s or in_mpi_s > 0.15 * most_s:
            self.skipTest("the cores were not equally fast")
        self.assertNotIn("load_imbalance", [row["kind"] for row in self.advice()])

    def test_stencil(self):
        for mpi in MPIS:
            program = self.build(WORKLOADS / "stencil.c", "-fopenmp", "-lm", mpi=mpi)
            with self.subTest(mpi, skew=3):
                self.profile(*mpirun(mpi, 2), program, 400, 512, 3, env=ONE_THREAD)
                self.check_first("sweep")
            with self.subTest(mpi, skew=0):
                done = self.profile(*mpirun(mpi, 2), program, 800, 512, env=ONE_THREAD)
                compute_s, mpi_s = (
                    [float(word) for word in re.findall(rf"{name} (\S+) s", done.stdout)]
                    for name in ("compute", "mpi")
                )
                self.check_absent(min(compute_s), max(compute_s), max(mpi_s))

    def lammps(self, fill):
        """The least, mean and most seconds of a rank in each part of a step."""
        options = f"-log none -var cells 12 -var steps 100 -var fill {fill}".split()
        command = (*mpirun("openmpi", 2), "lmp", "-in", WORKLOADS / "lj.lammps", *options)
        output = self.profile(*command, env=ONE_THREAD).stdout
        rows = (line.split("|") for line in output.splitlines() if re.match("Pair |Comm ", line))
        return {row[0].strip(): [float(word) for word in row[1:4]] for row in rows}

    def test_lammps_with_an_empty_part(self):
        self.lammps(0.6)
        self.check_first("PairLJCut::compute")

    def test_lammps_filled(self):
        times = self.lammps(1.0)
        self.check_absent(times["Pair"][0], times["Pair"][2], times["Comm"][2])

    def test_ranks_that_take_turns_in_each_step(self):
        program = self.build("mpi_turns.c", mpi="mpich")
        self.profile(*mpirun("mpich", 2), program)
        report = self.report()
        if report["split_s"]["cpu_wait"] > 0.008:
            self.skipTest("the machine is busy")
        row = named(report["findings"], "load_imbalance", "kind")
        self.assertAlmostEqual(row["gain_s"], 0.2, delta=0.04)
        self.assertEqual(messages(report, "small_messages"), "")


if __name__ == "__main__":
    unittest.main()
