"""Notes of growth, of made runs in which rank 1 gains known amounts."""

import re
import unittest

from harness import messages
from made_heap_run import MIB, HeapRun, under_main
from test_report import MadeRunTest

LIMIT = 1000 * MIB


class GrowthTest(MadeRunTest):
    def make_growing(self, line_mib, resident_mib, changes=""):
        """The amounts are SQL, of the moment `at_s`."""
        run = HeapRun()
        run.add(2, under_main(7), 100, 100 * MIB, 0, 100 * MIB, 100 * MIB)
        line, resident = f"{MIB} * ({line_mib})", f"{MIB} * ({resident_mib})"
        run.write(
            self.folder / "run.assay",
            f"""
            DELETE FROM instant;
            WITH RECURSIVE n(i) AS (SELECT 0 UNION ALL SELECT i + 1 FROM n WHERE i < 99)
                INSERT INTO instant SELECT i, (i + 1) / 10.0 FROM n;
            INSERT INTO heap_level SELECT 1, 'heap', id, {line}, {line} FROM instant;
            INSERT INTO heap_line_level
                SELECT 1, 'heap', {run.path(under_main(7))}, id, {line} FROM instant;
            INSERT INTO resident_level SELECT 1, id, {resident}, {resident}, NULL FROM instant;
            INSERT INTO memory_limit VALUES(1, 1, 'cgroup_v2', {LIMIT}, {LIMIT});
            INSERT INTO limit_rank VALUES(1, 0), (1, 1);
            INSERT INTO limit_level SELECT 1, id, {resident} FROM instant;
            {changes}""",
        )
        return messages(self.report(), "memory_growth")

    def test_a_forecast_follows_from_the_last_rate_that_is_told(self):
        for resident_rate in (1, 4):
            message = self.make_growing("at_s", f"{resident_rate} * at_s")
            rate = float(re.findall(r"by ([\d.]+) MiB/s", message)[-1])
            minutes = float(re.search(r"about ([\d.]+) min", message)[1])
            self.assertAlmostEqual(rate * 60 * minutes * MIB / LIMIT, 1, delta=0.03, msg=message)
            self.assertEqual("In all" in message, resident_rate > 1)

    def test_filling_what_is_mapped_is_growth_only_if_it_will_not_fit(self):
        def with_mapped(mib):
            changes = f"""UPDATE memory_limit SET peak_bytes = {40 * MIB};
                UPDATE resident_level SET mapped_bytes = {MIB} * ({mib})"""
            return self.make_growing("1", "4 * at_s", changes)

        self.assertEqual(with_mapped("900"), "")
        for mib in ("1100", "100 + 0.4 * instant", "100 + 32 * (instant > 50)", "NULL"):
            self.assertIn("about 4.2 min into the run", with_mapped(mib), mib)

    def test_growth_that_speeds_up_says_so(self):
        message = self.make_growing("at_s * at_s", "at_s * at_s")
        self.assertRegex(message, r"ever faster, in the end by (19|20)\.\d MiB/s.*and sooner if")
        self.assertTrue(self.report()["memory"]["growing"][0]["is_speeding_up"])

    def test_a_stall_at_the_limit_hides_no_growth(self):
        stalling = "min(1000, 150 * at_s)"
        self.assertEqual(self.make_growing(stalling, stalling), "")
        kill = "INSERT INTO memory_kill VALUES(10, 1, 1, 1, 1)"
        self.assertIn("by 150 MiB/s", self.make_growing(stalling, stalling, kill))


if __name__ == "__main__":
    unittest.main()
