"""`assay profile --ranks`: call paths for some ranks, and totals for all."""

import json
import unittest

from harness import ASSAY, MPIS, WORKLOADS, AssayTest, messages, mpirun, named
from made_run import make_run

MARK = "[left out by --ranks]"
ROUNDS = 6

# The known run, had it been made with --ranks 1. Rank 0 does most of the computing.
WITHOUT_RANK_0 = f"""
INSERT INTO brief_rank VALUES(0);
INSERT INTO function VALUES(20, '{MARK}', NULL);
INSERT INTO path VALUES(20, NULL, 20, NULL, NULL, 0, NULL);
INSERT INTO path SELECT id + 20, 20, function, NULL, NULL, 0, NULL FROM path
    WHERE line IS NULL AND id < 20;
UPDATE cost SET path = path + 20 WHERE thread != 2 AND operation != 1;
UPDATE cost SET path = 20, count = 0 WHERE thread != 2 AND operation = 1;
UPDATE path_bin SET path = 20 WHERE rank = 0
"""


class MadeRun(AssayTest):
    def setUp(self):
        super().setUp()
        make_run(self.folder / "run.assay", WITHOUT_RANK_0)

    def show(self, words):
        return self.assay("show", "run", *words.split()).stdout

    def test_code_is_of_the_chosen_ranks_and_says_so(self):
        report = self.report()
        self.assertEqual(
            report["verdict"],
            "Compute takes 50% of the time, most of it in Grid<>::solve (app.cpp:12), "
            "going by rank 1 alone.",
        )
        functions = [(row["name"], row["self_s"]) for row in report["functions"]]
        self.assertCountEqual(self.query("SELECT name, self_s FROM functions"), functions)
        self.assertNotIn(MARK, dict(functions))
        summary = self.assay("report", "run", "--format", "summary").stdout
        self.assertRegex(summary, r"Hottest functions of rank 1 .*\n.*solve +100.0% +2.00 s")
        self.assertRegex(summary, r"Hottest lines of rank 1 .*\n  app.cpp:12 .* 100.0% +2.00 s")
        for table in ("functions --from 1", "tree", "callers MPI_Send", "source app.cpp"):
            self.assertIn("call paths of rank 0, so this is of the others", self.show(table))
            self.assertNotIn(MARK, self.show(table))

    def test_totals_are_of_all_ranks_and_one_note_tells_which_is_which(self):
        report = self.report()
        self.assertEqual(report["split_s"]["compute"], 5)
        self.assertEqual(named(report["mpi"]["calls"], "MPI_Send")["count"], 40)
        (note,) = (row for row in report["findings"] if row["severity"] == "note")
        self.assertEqual((note["kind"], note["ranks"]), ("not_measured", "0"))
        self.assertIn("--ranks left out rank 0", note["message"])
        self.assertEqual([row["has_call_paths"] for row in report["ranks"]], [False, True])

    def test_show_says_why_a_table_is_empty(self):
        for table in ("functions", "lines", "tree", "callers main", "source app.cpp"):
            self.assertIn("rank 0, so this table is empty", self.show(f"{table} --ranks 0"))
        self.assertRegex(self.show("mpi --ranks 0"), r"MPI_Send +10 ")


class RealRuns(AssayTest):
    def assert_counts_are_exact(self, done, report):
        truth = json.loads(done.stdout)
        allreduce = named(report["mpi"]["calls"], "MPI_Allreduce")
        self.assertEqual(allreduce["count"], truth["allreduce_calls"])
        files = [row for row in report["io"]["files"] if "checkpoint" in row["path"]]
        self.assertEqual(sum(row["written_bytes"] for row in files), truth["written_bytes"])
        for rank in report["ranks"]:
            self.assertGreater(rank["split_s"]["compute"], 0)
            self.assertGreater(rank["peak_rss_bytes"], 0)

    def assert_only_rank_1_has_stacks(self, name):
        stacks = {0: set(), 1: set()}
        for rank, stack in self.query("SELECT rank, stack FROM call_paths", name=name):
            stacks[rank].add(tuple(stack.split(";")))
        self.assertIn((MARK, "MPI_Allreduce"), stacks[0])
        self.assertEqual([stack for stack in stacks[0] if stack[0] != MARK or stack[2:]], [])
        self.assertIn(("main", "MPI_Allreduce"), {stack[-2:] for stack in stacks[1]})
        self.assertNotIn(MARK, {stack[0] for stack in stacks[1]})

    def test_both_forms_under_both_mpis(self):
        for mpi in MPIS:
            program = [self.build(WORKLOADS / "known_split.c", mpi=mpi), ROUNDS]
            for form in ("outside", "inside"):
                with self.subTest(mpi=mpi, form=form):
                    name = f"{mpi}-{form}"
                    assay = [ASSAY, "profile", "-q", "-o", name, "--ranks", "1"]
                    first = assay + mpirun(mpi, 2) if form == "outside" else mpirun(mpi, 2) + assay
                    done = self.call(*first, *program)
                    report = self.report(name)
                    self.assert_counts_are_exact(done, report)
                    self.assert_only_rank_1_has_stacks(name)
                    hottest = max(report["functions"], key=lambda row: row["self_compute_s"])
                    self.assertEqual(hottest["name"], "heavy_phase")
                    self.assertIn("--ranks left out rank 0:", messages(report, "not_measured"))

    def test_a_set_that_names_no_rank_keeps_totals_in_smaller_records(self):
        command = [*mpirun("openmpi", 2), self.build(WORKLOADS / "known_split.c", mpi="openmpi")]
        sizes = {}
        for ranks in ("0-1", "7"):
            done = self.profile(
                *command, ROUNDS, flags=["--no-merge", "--ranks", ranks], name=ranks
            )
            records = (self.folder / f"{ranks}.assay.d").glob("*.raw")
            sizes[ranks] = sum(record.stat().st_size for record in records)
        self.assertLess(sizes["7"], sizes["0-1"])
        self.assay("merge", "7.assay.d")
        report = self.report("7")
        self.assert_counts_are_exact(done, report)
        self.assertRegex(messages(report, "not_measured"), "named no rank .* among ranks 0-1")
        self.assertEqual((report["functions"], messages(report, "few_samples")), ([], ""))
        self.assertRegex(report["verdict"], r"of the time\.$")


if __name__ == "__main__":
    unittest.main()
