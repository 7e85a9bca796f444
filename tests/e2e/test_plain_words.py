"""Runs that are easy to misread, of which the report must say what really happened."""

import re
import unittest

from harness import MPIS, AssayTest, messages, mpirun
from made_run import make_run

TEMPLATES = """
#include <cstdio>
#include <ctime>
#include <string>
#include <thread>
#include <vector>
template <class T> struct Grid {
    [[gnu::noipa]] static void relax() { for (clock_t end = clock() + 50000; clock() < end;); }
};
using Long = std::vector<std::string>;
[[gnu::noipa]] void save() {
    FILE *file = fopen("out", "w");
    for (int i = 0; i < 100000; i++) fputs("some words", file);
    fclose(file);
}
int main() {
    std::thread([] { Grid<float>::relax(); Grid<double>::relax(); }).join();
    Grid<std::pair<Long, int>>::relax();
    Grid<std::pair<Long, char>>::relax();
    save();
}
"""


class RealRuns(AssayTest):
    def show(self, *words):
        return self.assay("show", "run", *words).stdout

    def test_the_launcher_of_another_mpi(self):
        for built, launched in (MPIS, MPIS[::-1]):
            self.profile(*mpirun(launched, 2), self.build("mpi_even_work.c", mpi=built))
            report = self.report()
            notes = messages(report, "not_measured")
            self.assertIn("rank 0 of 1", notes)
            self.assertNotIn("no record", notes)
            self.assertEqual([row["rank"] for row in report["ranks"]], [0, 1])
            self.assertNotIn("efficiency", report)
            (self.folder / "run.assay").unlink()

    def test_a_launcher_that_fails(self):
        for mpi in MPIS:
            status = self.profile(*mpirun(mpi, 2), "./nope", name=mpi, status=None).returncode
            notes = messages(self.report(mpi), "not_measured")
            self.assertIn(f"failed with status {status} before any rank", notes)
            self.assertNotIn("static", notes)

    def test_an_abort_has_its_stack(self):
        self.profile(*mpirun("mpich", 2), self.build("mpi_abort.c", mpi="mpich"), status=None)
        call, caller, *_ = self.report()["findings"][0]["stack"]
        self.assertEqual((call["function"], caller["line"]), ("MPI_Abort", 12))

    def test_a_script_that_sleeps_in_a_child(self):
        self.profile("sh", "-c", "sleep 0.5; true")
        report = self.report()
        self.assertRegex(report["verdict"], r"children spend \d+ ms on sleep")
        self.assertEqual(messages(report, "few_samples"), "")
        self.assertNotRegex(str(report), r"\de-[1-9]\d")

    def test_a_window_after_the_end_has_no_figures(self):
        self.profile("true", flags=("--start-after", "50"))
        report = self.report()
        self.assertEqual(list(report), ["schema", "run", "findings"])
        self.assertEqual(messages(report, "few_samples"), "")
        self.assertNotIn("Split of time", (self.folder / "run.html").read_text())

    def test_rows_name_the_programs_own_code_even_without_lines(self):
        (self.folder / "grid.cpp").write_text(TEMPLATES)
        self.profile(self.build(self.folder / "grid.cpp", "-g0"))
        self.assertRegex(self.show("files"), r"\n +write +save ")
        tree = self.show("tree", "--top", "99")
        rows = re.findall(r"Grid<.*?relax(?: \[.*\])?", tree)
        self.assertEqual(len(set(rows)), 4, tree)
        self.assertIn("Grid<float>::relax", rows)
        self.assertNotRegex(tree, "_start|_IO_")
        for words in (["lines"], ["source", "grid.cpp"]):
            self.assertIn("without -g", self.assay("show", "run", *words, status=125).stderr)


class MadeRuns(AssayTest):
    def summary(self, changes=""):
        make_run(self.folder / "run.assay", changes)
        return self.assay("report", "run", "--format", "summary").stdout

    def test_mpi_in_workers_gives_no_efficiency(self):
        make_run(self.folder / "run.assay", "UPDATE thread SET mpi_s = 7.5 WHERE role = 'worker'")
        report = self.report()
        self.assertNotIn("efficiency", report)
        self.assertIn("other threads have 50% of the MPI time", messages(report, "not_measured"))

    def test_the_summary_has_a_poor_balance_and_no_trifles(self):
        self.assertIn("Load balance 63.9%", self.summary())
        summary = self.summary(
            "UPDATE thread SET mpi_s = 7 WHERE role = 'main';"
            "UPDATE cost SET time_s = 0.01 WHERE file"
        )
        self.assertNotRegex(summary, "Load balance|Files")

    def test_text_under_another_ending_is_told_of(self):
        make_run(self.folder / "run.assay")
        self.assertIn("a.pdf is plain text", self.assay("report", "run", "-o", "a.pdf").stderr)
        self.assertEqual(self.assay("report", "run", "-o", "a.txt").stderr, "")


if __name__ == "__main__":
    unittest.main()
