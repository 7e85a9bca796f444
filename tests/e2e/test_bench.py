"""The benchmarks' arithmetic and their reporting of what they could not measure. Never a speed."""

import sys
import unittest

from harness import ASSAY, TESTS, AssayTest

sys.path.insert(0, str(TESTS.parent))

from bench.table import median_interval, verdict  # noqa: E402


class Statistics(unittest.TestCase):
    def test_interval_has_the_ranks_of_the_sign_test(self):
        for count, ranks in {5: None, 6: (1, 6), 10: (2, 9), 25: (8, 18), 100: (40, 61)}.items():
            self.assertEqual(median_interval(list(range(count, 0, -1))), ranks)

    def test_verdict_follows_the_median_and_admits_noise(self):
        values = list(range(1, 26))
        self.assertEqual(verdict(values, 20), "met")
        self.assertEqual(verdict(values, 14), "met, within the noise")
        self.assertEqual(verdict(values, 12), "missed, within the noise")
        self.assertEqual(verdict(values, 5), "missed")
        self.assertEqual(verdict([], 5), "not measured")

    def test_verdict_on_a_range_minds_both_ends(self):
        values = list(range(1, 26))
        self.assertEqual(verdict(values, 20, floor=5), "met")
        self.assertEqual(verdict(values, 30, floor=14), "missed, within the noise")
        self.assertEqual(verdict(values, 30, floor=20), "missed")


class Command(AssayTest):
    def startup(self, assay, status):
        # With nothing on PATH, no peer is found.
        env = {"PYTHONPATH": str(TESTS.parent), "PATH": str(self.folder)}
        command = [sys.executable, "-B", "-m", "bench", "--assay", assay, "--rounds", 1, "startup"]
        return self.call(*command, env=env, status=status).stdout

    def test_missing_peers_are_named(self):
        printed = self.startup(ASSAY, status=0)
        self.assertIn("perf is left out (Debian's package: linux-perf)", printed)
        self.assertRegex(printed, r"Around /bin/true \(ms\) \|( [0-9.]+ +\|){2} <= 100 \| m")

    def test_a_tool_that_records_nothing_meets_no_target(self):
        self.assertIn("Not measured: assay recorded nothing", self.startup("/bin/true", status=1))


if __name__ == "__main__":
    unittest.main()
