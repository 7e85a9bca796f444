"""The four answers that lead a report, and how advice is shown, on runs whose figures are known."""

import re
import unittest

from harness import AssayTest
from made_run import make_run
from test_allocation_churn import ALONE, SMALL_BLOCKS

TWO_CPUS = "UPDATE host SET cpu_count = 2, memory_bytes = 80000000;"
# Both ranks compute for 9 s, and are in MPI_Send for 0.5 s.
EVEN = """
DELETE FROM cost WHERE operation > 3 OR path = 2; DELETE FROM rank_bin; DELETE FROM path_bin;
UPDATE cost SET time_s = 9 WHERE path = 3; UPDATE cost SET time_s = 0.5 WHERE path = 4;
UPDATE thread SET compute_s = 9, mpi_s = 0.5, io_s = 0 WHERE role = 'main';
"""
TWO_NODES = "INSERT INTO host VALUES(2, 'node2', 1, NULL); UPDATE process SET host = id;"


def moved_to(operation, path, seconds, file="NULL"):
    """SQL that moves time from the compute of the lone rank to I/O."""
    return f"""{ALONE} UPDATE cost SET time_s = time_s - {seconds};
        UPDATE thread SET compute_s = compute_s - {seconds}, io_s = {seconds};
        INSERT INTO operation VALUES(8, 'read', 'read', 'io');
        INSERT INTO cost VALUES(1, {path}, {operation}, {file}, 1, 0, {seconds}, 0, 0);"""


class MadeRunTest(AssayTest):
    def answers(self, changes=""):
        make_run(self.folder / "run.assay", changes)
        return self.report()["answers"]

    def assert_answer(self, found, answer, **figures):
        self.assertEqual(found["answer"], answer, found)
        self.assertEqual(set(found), {"answer", "message", *figures})
        for key, figure in figures.items():
            self.assertAlmostEqual(found[key], figure, places=4, msg=key)


class Answers(MadeRunTest):
    def test_a_healthy_job(self):
        answers = self.answers(TWO_CPUS + EVEN)
        self.assert_answer(answers["suits_machine"], "yes", core_use=0.9, memory_use=0.1)
        self.assert_answer(answers["gains_from_ranks"], "yes", parallel_efficiency=9 / 9.5)
        self.assertIn("only an indication", answers["gains_from_ranks"]["message"])
        delay = answers["held_by_io_or_network"]
        self.assert_answer(delay, "no", io_share=0, communication_share=0.5 / 9.5)
        self.assert_answer(answers["change_first"], "nothing")

    def test_an_uneven_job_on_a_large_machine(self):
        answers = self.answers()
        self.assert_answer(answers["suits_machine"], "no", core_use=1 / 8)
        self.assertEqual(answers["suits_machine"]["message"].count("not measured"), 2)
        self.assert_answer(answers["gains_from_ranks"], "partly", parallel_efficiency=5.75 / 9.5)
        delay = answers["held_by_io_or_network"]
        self.assert_answer(delay, "partly", io_share=0.1, communication_share=0.5 / 9.5)

    def test_full_memory_is_a_poor_fit(self):
        answers = self.answers(TWO_CPUS + EVEN + "UPDATE host SET memory_bytes = 8000000")
        self.assertEqual(answers["suits_machine"]["answer"], "partly")

    def test_what_was_not_measured_is_unknown(self):
        answers = self.answers(
            "UPDATE host SET cpu_count = NULL; UPDATE run_row SET rank_count = 3"
        )
        self.assert_answer(answers["suits_machine"], "unknown")
        self.assert_answer(answers["gains_from_ranks"], "unknown")
        self.assertNotIn("communication_share", answers["held_by_io_or_network"])
        self.assert_answer(self.answers(ALONE)["gains_from_ranks"], "unknown")

    def test_time_in_mpi_does_not_prove_a_slow_network(self):
        more_mpi = "UPDATE thread SET compute_s = 6, mpi_s = 3.5 WHERE role = 'main';"
        for nodes, answer in (("", "no"), (TWO_NODES, "unknown")):
            delay = self.answers(EVEN + more_mpi + nodes)["held_by_io_or_network"]
            self.assert_answer(delay, answer, io_share=0, communication_share=3.5 / 9.5)
            self.assertEqual("over no network" in delay["message"], not nodes)

    def test_waiting_on_a_pipe_is_not_slow_io(self):
        self.assert_answer(
            self.answers(moved_to(4, 6, 6, file=1))["held_by_io_or_network"], "yes", io_share=0.6
        )
        for operation in 4, 8:
            for name in "<pipe>", "/dev/tty":
                stream = f"UPDATE data_file SET path = '{name}' WHERE id = 1"
                answers = self.answers(moved_to(operation, 6, 6, file=1) + stream)
                self.assert_answer(answers["held_by_io_or_network"], "no", io_share=0)
                self.assertIn("terminal takes 60%", answers["held_by_io_or_network"]["message"])

    def test_a_missing_efficiency_has_its_own_reason(self):
        for changes, reason in {
            "UPDATE run_row SET rank_count = 3": "every rank's main thread",
            "DELETE FROM cost WHERE operation = 2; UPDATE thread SET mpi_s = 0": "to communicate",
            "UPDATE thread SET mpi_s = 7.5 WHERE id = 3": "other threads have 50%",
        }.items():
            self.assertIn(reason, self.answers(changes)["gains_from_ranks"]["message"])

    def test_no_advice_is_no_promise(self):
        unsampled = "UPDATE function SET name = '[not sampled]' WHERE id = 2"
        for changes in "", unsampled:
            message = self.answers(TWO_CPUS + EVEN + changes)["change_first"]["message"]
            self.assertIn("Smaller ones may remain", message)
            self.assertEqual("not measured" in message, bool(changes), message)


class ShownAdvice(MadeRunTest):
    def shown(self, form):
        return self.assay("report", "run", "--format", form).stdout

    def test_every_form_has_the_place_and_the_gain(self):
        first = self.answers(ALONE + SMALL_BLOCKS)["change_first"]
        self.assert_answer(first, "allocation_churn", gain_s=4.5, gain_is_bound=True)
        gain = re.escape("saves at most 4.50 s (45%)")
        self.assertRegex(first["message"], f"app.cpp:12 {gain}")
        summary = rf"(?s)\nAdvice: Allocation churn at app.cpp:12: {gain}\n.*Hottest"
        self.assertRegex(self.shown("summary"), summary)
        parts = rf"{gain}.*Where.*app.cpp:12.*Source.*x\[i\] = a .*Why.*20%.*Try.*Hottest"
        for form in ("text", "html"):
            self.assertRegex(self.shown(form), f"(?s){parts}")
        self.assertIn("<code>x[i] = a &#60; b;</code>", self.shown("html"))

    def test_without_lines_the_place_is_the_programs_own_function(self):
        no_lines = "UPDATE path SET file = NULL, line = NULL, line_path = NULL"
        first = self.answers(ALONE + SMALL_BLOCKS + no_lines)["change_first"]
        self.assertIn("in Grid<>::solve saves", first["message"])
        self.assertRegex(self.shown("text"), r"Where +Grid<>::solve\n +Why")


if __name__ == "__main__":
    unittest.main()
