"""The advice on allocation churn, on runs whose every figure is known."""

import unittest

from harness import AssayTest
from made_run import make_run

LIBC, JEMALLOC, PROGRAM = 2, 3, 1
# One rank, whose main thread computes for 10 s in main, of which the tests take parts.
ALONE = """
UPDATE run_row SET rank_count = 1, wall_s = 10;
DELETE FROM cost; DELETE FROM path_bin; DELETE FROM rank_pair; DELETE FROM rank_bin WHERE rank = 1;
DELETE FROM thread; DELETE FROM process WHERE rank = 1;
UPDATE process SET mpi_started_s = NULL, mpi_ending_s = NULL;
INSERT INTO thread VALUES(1, 1, 'main', 1, 10, 0, 0, 0, 0, 0, 0, 0, 10, 0);
INSERT INTO cost VALUES(1, 1, 1, NULL, 2500, 0, 10, 0, 0);
INSERT INTO module VALUES(2, '/lib/libc.so.6', NULL, 1, 'stripped'),
                         (3, '/lib/libjemalloc.so.2', NULL, 1, 'stripped');
"""
LINES = {5: 1, 11: 2, 12: 3}  # The path of each.


def under(line, calls, seconds, module=LIBC, bins=1):
    """SQL that moves time from main to a chain of calls that the line makes."""
    sql, parent = "", LINES[line]
    last = "(SELECT max(id) FROM path)"
    for name in calls.split(" > "):
        sql += f"""INSERT INTO function VALUES(NULL, '{name}', {module});
            INSERT INTO path VALUES(NULL, {parent}, (SELECT max(id) FROM function), NULL, NULL, 0,
                                    {LINES[line]});"""
        parent = last
    for number in range(bins):
        sql += f"INSERT INTO path_bin VALUES(0, {number}, {last}, 1, {1e6 * seconds // bins});"
    return f"""{sql} UPDATE cost SET time_s = time_s - {seconds} WHERE path = 1;
        INSERT INTO cost VALUES(1, {last}, 1, NULL, {round(250 * seconds)}, 0, {seconds}, 0, 0);"""


SMALL_BLOCKS = under(12, "malloc > libc.so.6+0x9a0", 0.8) + under(11, "free", 1.2)


class Churn(AssayTest):
    def advice(self, changes):
        make_run(self.folder / "run.assay", ALONE + changes)
        return [row for row in self.report()["findings"] if row["kind"] == "allocation_churn"]

    def assert_advised(self, changes, line, gain_s):
        (advice,) = self.advice(changes)
        self.assertEqual(next(frame["line"] for frame in advice["stack"] if frame["line"]), line)
        self.assertAlmostEqual(advice["gain_s"], gain_s, places=3)
        self.assertTrue(advice["gain_is_bound"])
        return advice["message"]

    def test_the_place_is_where_blocks_are_made(self):
        message = self.assert_advised(SMALL_BLOCKS, 12, 4.5)
        self.assertIn("20% of the compute (2.00 s)", message)
        self.assertIn("assay heap", message)

    def test_other_allocators(self):
        cpp = under(12, "operator new(unsigned long)", 1) + under(11, "operator delete(void*)", 1)
        self.assert_advised(cpp, 12, 4.5)
        self.assert_advised(under(12, "tc_newarray", 1) + under(11, "tc_free_sized", 1), 12, 4.5)
        self.assert_advised(under(11, "libjemalloc.so.2+0x30190", 2, JEMALLOC), 11, 4.5)
        self.assert_advised(under(11, "realloc > _int_realloc", 2), 11, 4.5)

    def test_the_bound_is_never_more_than_the_compute(self):
        self.assert_advised(under(12, "malloc", 4) + under(12, "free", 4), 12, 10)

    def test_large_blocks_count_with_their_page_faults(self):
        for calls in ("free > munmap", "free > systrim > sbrk > brk"):
            self.assertIn(
                "Large blocks", self.assert_advised(under(11, calls, 0.25, bins=9), 11, 4)
            )

    def test_threads_share_the_saving(self):
        workers = """UPDATE thread SET role = 'worker', thread_count = 2;
            INSERT INTO thread VALUES(2, 1, 'main', 1, 0, 0, 0, 0, 5, 0, 0, 0, 0, 0);"""
        self.assert_advised(SMALL_BLOCKS + workers, 12, 4.5 / 2)

    def test_what_is_no_churn(self):
        cases = {
            "building data": under(12, "malloc", 3) + under(11, "free", 0.1),
            "one large block": under(11, "free > munmap", 0.5, bins=2),
            "its own mapping": under(11, "munmap", 0.5, bins=9),
            "a small share": under(12, "malloc", 0.15) + under(11, "free", 0.15),
            "like names": under(12, "new_grid", 2, PROGRAM) + under(11, "free_energy", 2, PROGRAM),
        }
        for name, changes in cases.items():
            self.assertEqual(self.advice(changes), [], name)


if __name__ == "__main__":
    unittest.main()
