"""What the reports say of a trace, on run files whose every figure is known."""

import re
import unittest

from harness import AssayTest, messages, named
from made_run import STORE, make_run

LATER_SCRIPTS = "".join(
    (STORE / f"{name}.sql").read_text()
    for name in re.findall(r"SCRIPT\((\w+), [23]\)", (STORE.parent / "schema.c").read_text())
)

# Four ranks for 10 s. Each computes for 5 s in advect, and rank 3 for 4 s more in chemistry, on two
# lines. The others wait for that in MPI_Recv: rank 2 for rank 3 itself, and the rest through it.
CHAIN = """
PRAGMA user_version = 3;
DELETE FROM path_bin; DELETE FROM rank_bin; DELETE FROM rank_pair; DELETE FROM cost;
DELETE FROM path; DELETE FROM function; DELETE FROM thread; DELETE FROM process;
DELETE FROM source_line; DELETE FROM source_file;
UPDATE run_row SET mode = 'trace', rank_count = 4;
CREATE TEMP TABLE r AS SELECT column1 AS r FROM (VALUES(0), (1), (2), (3));
INSERT INTO process SELECT r + 1, r, 1, r, 'app', 0, 10, 0, 10, 'exit', 0, 8, 1e6 FROM r;
INSERT INTO thread SELECT r + 1, r + 1, 'main', 1, iif(r = 3, 9, 5), iif(r = 3, 1, 5), 0, 0, 0, 0,
    0, 0, 10, 0 FROM r;
INSERT INTO function VALUES(1, 'main', 1), (2, 'advect', 1), (3, 'chemistry', 1), (4, 'halo', 1),
    (5, 'MPI_Recv', NULL), (6, 'MPI_Send', NULL), (7, 'rates', 1), (8, 'jacobian', 1),
    (9, 'factor', 1);
INSERT INTO source_file VALUES(1, '/src/main.c', 0, 0), (2, '/src/chem.f90', 0, 0),
    (3, '/src/halo.c', 0, 0);
INSERT INTO source_line VALUES(2, 120, 'k = a * exp(-e / t)');
INSERT INTO path VALUES(1, NULL, 1, 1, 10, 0, 1), (2, 1, 2, 1, 30, 0, 2), (3, 1, 3, 2, 120, 0, 3),
    (4, 1, 3, 2, 121, 0, 4), (5, 1, 4, 3, 88, 0, 5), (6, 5, 5, NULL, NULL, 0, 5),
    (7, 1, 4, 3, 90, 0, 7), (8, 7, 6, NULL, NULL, 0, 7), (9, 3, 7, 2, 10, 0, 9),
    (10, 3, 8, 2, 20, 0, 10), (11, 3, 9, 2, 30, 0, 11);
INSERT INTO operation VALUES(8, 'MPI_Recv', 'mpi_point_to_point', 'mpi');
INSERT INTO cost SELECT r + 1, 2, 1, NULL, 1250, 0, 5, 0, 0 FROM r;
INSERT INTO cost SELECT r + 1, 6, 8, NULL, 10, 0, iif(r = 3, 1, 5), 8e7, 0 FROM r;
INSERT INTO cost VALUES(4, 3, 1, NULL, 625, 0, 2.5, 0, 0), (4, 4, 1, NULL, 375, 0, 1.5, 0, 0);
INSERT INTO trace_row VALUES(1048576, 4096);
INSERT INTO trace_thread SELECT r, r + 1, 0, 0, 1e10, NULL FROM r;
INSERT INTO communicator VALUES(1, 0, 4, 'MPI_COMM_WORLD');
INSERT INTO trace_total VALUES(5080, 80, 40, 0, 0, 0, 0);
INSERT INTO wait SELECT r + 1, 6, 'late_sender', 10, iif(r = 3, 0.001, 4) FROM r;
INSERT INTO wait_cause SELECT r, 6, 'late_sender', 3, column1, 1, 8, column2, column2 * (r < 2)
    FROM r, (VALUES(3, 2.5), (4, 1.5)) WHERE r < 3;
INSERT INTO wait_cause VALUES(3, 6, 'late_sender', 0, 2, 1, 8, 0.001, 0);
INSERT INTO critical_cost VALUES(4, 2, 1, 5), (4, 3, 1, 2.5), (4, 4, 1, 1.5), (1, 6, 8, 1);
INSERT INTO ideal_run VALUES(0, 10, 9.5, 6, 9);
"""


class TraceReportTest(AssayTest):
    def make(self, changes=""):
        make_run(self.folder / "run.assay", LATER_SCRIPTS + CHAIN + changes)
        return self.report()

    def text(self, *arguments):
        """What a command prints, on one line."""
        return " ".join(self.assay(arguments[0], "run", *arguments[1:]).stdout.split())

    def test_a_wait_has_its_main_cause(self):
        report = self.make()
        (wait,) = report["waits"]
        self.assertEqual(
            (wait["pattern"], wait["ranks"], wait["count"]), ("late_sender", "0-2", 40)
        )
        self.assertAlmostEqual(wait["time_s"], 12.001)
        self.assertEqual(wait["stack"][0]["function"], "MPI_Recv")
        cause = wait["cause"]
        self.assertEqual((cause["ranks"], cause["time_s"], cause["indirect_s"]), ("3", 12, 8))
        self.assertEqual(
            (cause["stack"][0]["function"], cause["stack"][0]["line"]), ("chemistry", 120)
        )
        self.assertEqual(named(report["functions"], "chemistry")["self_s"], 4)

    def test_an_unknown_cause_is_absent(self):
        report = self.make("UPDATE wait_cause SET cause_rank = NULL, cause_path = NULL")
        self.assertNotIn("cause", report["waits"][0])

    def test_equally_slow_ranks_are_one_cause(self):
        report = self.make("UPDATE wait_cause SET cause_rank = 2 WHERE cause_path = 4")
        self.assertEqual(report["waits"][0]["cause"]["ranks"], "2-3")

    def test_work_that_is_spread_out_is_blamed_on_its_caller(self):
        report = self.make(
            "DELETE FROM wait_cause; INSERT INTO wait_cause SELECT r, 6, 'late_sender', 3,"
            " column1, 1, 8, 4.0 / 3, 0 FROM r, (VALUES(9), (10), (11)) WHERE r < 3"
        )
        self.assertEqual(report["waits"][0]["cause"]["stack"][0]["function"], "chemistry")

    def test_every_report_leads_with_the_answer(self):
        answer = (
            "Ranks 0-2 lose 4.00 s each in MPI_Recv at halo.c:88 because rank 3 spends longer in "
            "chemistry (chem.f90:120)."
        )
        self.assertEqual(self.make()["verdict"], answer)
        self.assertIn(answer + " 67% of that comes", self.text("report", "--format", "summary"))
        self.assertIn("Late sender: 30% of the ranks' time", self.text("report"))
        self.assertIn("<h3>Late sender</h3>", self.text("report", "--format", "html"))

    def test_trifles_are_not_told(self):
        report = self.make(
            "UPDATE wait SET time_s = time_s / 100; UPDATE wait_cause SET time_s = time_s / 100"
        )
        self.assertRegex(report["verdict"], r"^No waiting is worth mending \(0.3% of the time")

    def test_efficiency_and_the_critical_path(self):
        report = self.make()
        efficiency = report["efficiency"]
        self.assertAlmostEqual(efficiency["transfer"], 0.95)
        self.assertAlmostEqual(efficiency["serialisation"] * 0.95, efficiency["communication"])
        self.assertEqual(named(report["critical_path"]["functions"], "chemistry")["excess_s"], 3)
        self.assertEqual(named(report["findings"], "load_imbalance", "kind")["gain_s"], 3)

    def test_imbalance_that_moves_is_advised_on(self):
        report = self.make(
            "UPDATE thread SET compute_s = 6, mpi_s = 4; UPDATE wait SET time_s = 3;"
            "DELETE FROM wait_cause; INSERT INTO wait_cause"
            " SELECT r, 6, 'late_sender', (r + 1) % 4, 3, 1, 8, 3, 0 FROM r"
        )
        self.assertIn("ranks 0-3 take turns", report["verdict"])
        advice = named(report["findings"], "load_imbalance", "kind")
        self.assertEqual((advice["gain_s"], advice["gain_is_bound"]), (3, True))

    def test_a_cut_trace_says_what_it_covers(self):
        report = self.make(
            "UPDATE trace_thread SET to_ns = 2e9, cut_by = 'max_size' WHERE position = 1;"
            "UPDATE ideal_run SET to_s = 2, ideal_s = 1.9"
        )
        self.assertRegex(
            messages(report, "not_measured"), "after 2.00 s on rank 1.* 20% .*--max-size 8M"
        )
        self.assertNotIn("transfer", report["efficiency"])
        self.assertNotIn("excess_s", report["critical_path"]["functions"][0])

    def test_an_untied_clock_is_noted(self):
        report = self.make("INSERT INTO trace_clock VALUES(1, 1, -2, 0, NULL, 0)")
        self.assertIn("No message ties the clock of node1", messages(report, "not_measured"))
        self.assertEqual(report["trace"]["clocks"][0]["offset_s"], -2)

    def test_blocked_ranks_are_in_the_summary(self):
        report = self.make(
            "INSERT INTO unmatched VALUES('receive', 1, 6, 1, '1', 7, NULL, 1, 2, 1)"
        )
        self.assertEqual(report["trace"]["unmatched"][0]["peers"], "1")
        self.assertIn(
            "rank 0 is in MPI_Recv at halo.c:88 from rank 1, tag 7",
            self.text("report", "--format", "summary"),
        )

    def test_show_takes_ranks_but_no_window(self):
        self.make()
        self.assertIn("rank 1 loses 4.00 s", self.text("show", "waits", "--ranks", "1"))
        self.assertIn("chemistry chem.f90:120 40.0%", self.text("show", "critical"))
        refusal = self.assay("show", "run", "waits", "--to", "1", status=125).stderr
        self.assertIn("whole trace", refusal)

    def test_the_views(self):
        self.make()
        self.assertEqual(
            self.query(
                "SELECT cause_rank, cause_function, total(time_s) FROM wait_causes"
                " WHERE line = 88 AND rank < 3 GROUP BY 1, 2"
            ),
            [(3, "chemistry", 12)],
        )
        self.assertEqual(self.query("SELECT sum(count) FROM waits"), [(40,)])
        self.assertEqual(self.query("SELECT total(time_s) FROM critical_path"), [(10,)])

    def test_a_profile_has_none_of_it_and_suggests_a_trace(self):
        make_run(self.folder / "run.assay")
        self.assertFalse({"waits", "trace", "critical_path"} & self.report().keys())
        self.assertIn("`assay trace`", self.text("report", "--format", "summary"))
        self.assertIn("only a trace", self.assay("show", "run", "waits", status=125).stderr)


if __name__ == "__main__":
    unittest.main()
