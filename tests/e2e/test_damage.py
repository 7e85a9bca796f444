"""Raw records of a real job that are damaged before `assay merge` reads them."""

import os
import shutil
import unittest

import raw_records
from harness import WORKLOADS, AssayTest, messages, mpirun, named

CALLS_BY_RANK = (
    "SELECT rank, sum(count) FROM cost JOIN operation ON operation.id = operation"
    " JOIN thread ON thread.id = thread JOIN process ON process.id = process"
    " WHERE activity = 'mpi' AND count GROUP BY rank"
)


class DamageTest(AssayTest):
    def setUp(self):
        super().setUp()
        program = self.build(WORKLOADS / "pingpong.c", mpi="mpich")
        self.profile(*mpirun("mpich", 2), program, "2000", flags=["--no-merge"])
        self.records = self.folder / "run.assay.d"
        shutil.copytree(self.records, self.folder / "whole.assay.d")
        self.assay("merge", "whole.assay.d")
        self.whole = self.query(CALLS_BY_RANK, name="whole")
        self.assertEqual(len(self.whole), 2)

        self.victim = raw_records.process_files(self.records)[0]
        pid = self.victim.name.split(".")[-2]
        ((self.rank,),) = self.query("SELECT rank FROM process WHERE pid = ?", pid, name="whole")

    def merge(self):
        self.assay("merge", self.records)
        report = self.report()
        self.assertEqual(report["run"]["rank_count"], 2)
        self.assertIn(self.whole[1 - self.rank], self.query(CALLS_BY_RANK))
        return report, messages(report, "not_measured")

    def overwrite(self, offset, data):
        with self.victim.open("r+b") as file:
            file.seek(offset)
            file.write(data)

    def test_a_truncated_file_is_named_with_its_rank(self):
        os.truncate(self.victim, self.victim.stat().st_size // 2 + 100)
        _, notes = self.merge()
        self.assertRegex(notes, rf"rank {self.rank} .*{self.victim.name}.* pages are missing")

    def test_counts_outlast_the_loss_of_their_call_paths(self):
        for offset, *_ in list(raw_records.pages(self.victim, raw_records.NODES)):
            self.overwrite(offset, bytes(raw_records.PAGE_BYTES))
        report, notes = self.merge()
        self.assertEqual(self.query(CALLS_BY_RANK), self.whole)
        self.assertIn("call paths", notes)
        self.assertGreater(named(report["functions"], "[record damaged]")["total_s"], 0)

    def test_garbage_never_becomes_a_figure(self):
        for offset, *_ in list(raw_records.pages(self.victim, raw_records.COSTS)):
            self.overwrite(offset + 70, b"\x5a" * 4000)
        report, notes = self.merge()
        self.assertIn("counts and times", notes)
        self.assertLessEqual(sum(report["split_s"].values()), report["run"]["wall_s"])
        calls = sum(row["count"] for row in report["mpi"]["calls"])
        self.assertLessEqual(calls, sum(count for _, count in self.whole) + 4)

    def test_an_emptied_file_and_its_rank_are_named(self):
        os.truncate(self.victim, 0)
        _, notes = self.merge()
        self.assertIn(f"{self.victim.name} is empty", notes)
        self.assertIn(f"no record of rank {self.rank}", notes)

    def test_the_ranks_own_files_are_enough(self):
        for path in set(self.records.iterdir()) - set(raw_records.process_files(self.records)):
            path.unlink()
        report, notes = self.merge()
        self.assertEqual(self.query(CALLS_BY_RANK), self.whole)
        self.assertIsNone(report["run"]["exit_status"])
        self.assertIn("'job'", notes)


if __name__ == "__main__":
    unittest.main()
