"""The table of nodes, and the finding for a slow one."""

import os
import unittest

from harness import ASSAY, AssayTest, named, without_viewer
from hosts import LOGIN, Hosts
from made_run import make_run

GIB = 1 << 30
SOLVE_PATH, PARK_PATH = 3, 9


def rank(compute=6, cpu_wait=0, io=0, written=GIB, life=10, path=SOLVE_PATH):
    """A rank that waits in MPI for the rest of its life."""
    return compute, life - compute - cpu_wait - io, io, cpu_wait, written, path


def cluster(nodes):
    """SQL for a run with these lists of ranks on node1, node2, ..., which have 4 CPUs each."""
    sql = [f"DELETE FROM {table}" for table in ("host", "process", "thread", "cost", "rank_bin")]
    number = 0
    for host, ranks in enumerate(nodes, 1):
        sql.append(f"INSERT INTO host VALUES({host}, 'node{host}', 4, {16 * GIB})")
        for compute, mpi, io, cpu_wait, written, path in ranks:
            sql += [
                f"INSERT INTO process VALUES({number}, {number}, {host}, 1, 'app', 0, 10, 0, 10,"
                f" 'exit', 0, 4, {GIB})",
                f"INSERT INTO thread VALUES({number}, {number}, 'main', 1, {compute}, {mpi}, 0,"
                f" {io}, 0, 0, {cpu_wait}, 0, 9, 0)",
                f"INSERT INTO cost VALUES({number}, {path}, 1, NULL, 999, 0, {compute}, 0, 0),"
                f" ({number}, 4, 2, NULL, 1, 0, {mpi}, 0, 8),"
                f" ({number}, 6, 4, 1, 1, 0, {io}, 0, {written})",
            ]
            number += 1
    return ";".join([*sql, f"UPDATE run_row SET rank_count = {number};"])


def advice_of(report):
    return [finding for finding in report["findings"] if finding["severity"] == "advice"]


class MadeNodes(AssayTest):
    def advice(self, *nodes, changes=""):
        make_run(self.folder / "run.assay", cluster(nodes) + changes)
        # Advice that points at code is not about nodes.
        return [row for row in advice_of(self.report()) if not row.get("stack")]

    def assert_advice(self, advice, kind, ranks, gain_s, evidence):
        (found,) = advice
        self.assertEqual([found[key] for key in ("kind", "ranks")], [kind, ranks])
        self.assertAlmostEqual(found["gain_s"], gain_s)
        self.assertFalse(found["gain_is_bound"])
        self.assertIn(evidence, found["message"])

    def text(self, form):
        return without_viewer(self.assay("report", "run", "--format", form).stdout)

    def test_the_table_is_the_same_everywhere(self):
        self.advice([rank(5), rank(7)], [rank(4, io=1)] * 3)
        first, second = nodes = self.report()["nodes"]
        keys = ("host", "ranks", "rank_count", "cpu_s", "cpu_count", "sum_peak_rss_bytes")
        self.assertEqual([second[key] for key in keys], ["node2", "2-4", 3, 27, 4, 3 * GIB])
        self.assertEqual((first["split_s"]["compute"], first["memory_bytes"]), (6, 16 * GIB))
        columns = [name for _, name, *_ in self.query("PRAGMA table_info(nodes)")]
        for node, row in zip(nodes, self.query("SELECT * FROM nodes ORDER BY host"), strict=True):
            flat = {**node, **{f"{key}_s": time for key, time in node["split_s"].items()}}
            self.assertEqual(row, tuple(flat[column] for column in columns))
        row = r"node2 +2-4 +#+M+I+ +4.00 s +5.00 s +4 +3.00 GiB +16.0 GiB\n"
        self.assertRegex(self.text("text"), row)
        self.assertRegex(self.assay("show", "run", "nodes").stdout, row)
        self.assertRegex(self.text("html"), r"(?s)>Nodes</h2>.*node2.*16.0 GiB")

    def test_one_node_is_shown_only_when_asked_for(self):
        self.advice([rank(), rank()], changes="UPDATE host SET memory_bytes = NULL")
        self.assertNotIn("Nodes", self.text("text") + self.text("html"))
        self.assertNotIn("memory_bytes", named(self.report()["nodes"], "node1", key="host"))
        self.assertRegex(self.assay("show", "run", "nodes").stdout, r"node1 +0-1 ")

    def test_long_names_narrow_the_bars_and_do_not_cut_them(self):
        domain = "UPDATE host SET name = name || '.rack17.cluster.example.org'"
        self.advice([rank(io=1)], [rank(io=1)], changes=domain)
        for table in ("nodes", "ranks"):
            self.assertRegex(self.assay("show", "run", table).stdout, r"node2.* #+M+I+ ")

    def test_slow_compute(self):
        advice = self.advice([rank(5.8), rank(6.2)], [rank(9), rank(9.5)], [rank(), rank()])
        evidence = "Node node2 (ranks 2-3) computed for 9.25 s a rank, against 6.00 s elsewhere"
        self.assert_advice(advice, "load_imbalance", "2-3", 3.25, evidence)
        self.assertIn("More work would look the same", advice[0]["message"])

    def test_the_gain_ends_where_another_rank_sets_the_pace(self):
        advice = self.advice([rank(io=2), rank()], [rank(9)] * 2)
        self.assert_advice(advice, "load_imbalance", "2-3", 1, "node2")

    def test_no_core_is_advised_once(self):
        advice = self.advice([rank(cpu_wait=3)] * 2, [rank()] * 2)
        self.assert_advice(advice, "oversubscription", "0-1", 3, "node1 (ranks 0-1) had no core")
        advice = self.advice([rank(cpu_wait=3)] * 6, [rank()] * 2)
        self.assert_advice(advice, "oversubscription", "0-5", 3, "on node1 than its 4 CPUs")

    def test_slow_io(self):
        advice = self.advice([rank(io=0.5)] * 2, [rank(io=3)] * 2)
        evidence = "took 3.00 s a rank for 1.00 GiB of I/O, against 500 ms for 1.00 GiB"
        self.assert_advice(advice, "load_imbalance", "2-3", 2.5, evidence)

    def test_no_node_is_blamed_without_cause(self):
        usual = [rank()] * 2
        for case, nodes in {
            "balanced": [[rank(6), rank(6.1)], [rank(6.3), rank(6.4)]],
            "one slow rank": [usual, [rank(), rank(9.9)]],
            "a rank as slow elsewhere": [[rank(), rank(9)], [rank(9)] * 2],
            "under 2%": [[rank(0.2)] * 2, [rank(0.39)] * 2],
            "more bytes": [[rank(io=0.5)] * 2, [rank(io=3, written=6 * GIB)] * 2],
            "other code": [usual, [rank(9, path=PARK_PATH)] * 2],
            "a lost node": [[rank(9)] * 2, [rank(2.7, life=3)] * 2],
            "one quick node": [usual, [rank(9)] * 2, [rank(9)] * 2],
        }.items():
            self.assertEqual(self.advice(*nodes), [], case)
        moved = "INSERT INTO process VALUES(9, 0, 2, 1, 'app', 0, 1, 0, 1, 'exit', 0, 4, 1)"
        self.assertEqual(self.advice(usual, [rank(9)] * 2, changes=moved), [])

    def test_a_thousand_nodes_stay_compact(self):
        advice = self.advice(*([rank(9 if n % 200 == 99 else 6)] * 2 for n in range(1000)))
        ranks = "198-199,598-599,998-999,1398-1399,1798-1799"
        evidence = "Nodes node100, node300, node500 and 2 more (10 ranks)"
        self.assert_advice(advice, "load_imbalance", ranks, 3, evidence)
        self.assertEqual(len(self.report()["nodes"]), 1000)
        self.assertRegex(self.text("text"), r"\n  Node .*\n  node100 (.*\n){16}  ... and 984 more")
        self.assertLess(len(self.text("html")), 60000)


class RealNodes(AssayTest):
    @unittest.skipIf(len(os.sched_getaffinity(0)) < 2, "needs a CPU for each of two nodes")
    def test_a_node_that_other_work_shares_is_named(self):
        free, taken = sorted(os.sched_getaffinity(0))[:2]
        program = self.build("mpi_even_work.c", mpi="openmpi")
        hosts = self.enterContext(Hosts(self.folder))
        for _ in range(8):
            hosts.start("node2", "taskset", "-c", taken, "sh", "-c", "while :; do :; done")
        pin = self.folder / "pin"
        pin.write_text(
            f'[ "$(hostname)" = node2 ] && cpu={taken} || cpu={free}; exec taskset -c $cpu "$@"'
        )
        launcher = hosts.mpirun("openmpi")
        hosts.run(LOGIN, *launcher, "sh", pin, ASSAY, "profile", "-o", "run", program)
        report = self.report()
        nodes = [(node["host"], node["ranks"], node["cpu_count"]) for node in report["nodes"]]
        self.assertEqual(nodes, [("node1", "0", os.cpu_count()), ("node2", "1", os.cpu_count())])
        (slow,) = (row for row in advice_of(report) if row["message"].startswith("Node"))
        self.assertEqual((slow["kind"], slow["ranks"]), ("oversubscription", "1"))
        self.assertIn("Node node2 (rank 1) had no core", slow["message"])
        self.assertGreater(slow["gain_s"], 0.5)
        self.assertLess(slow["gain_s"], report["run"]["wall_s"] - 0.5)


if __name__ == "__main__":
    unittest.main()
