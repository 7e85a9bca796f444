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


if __name__ == "__main__":
    unittest.main()
