"""assay export by call path: other readers must find the figures of the JSON report."""

import gzip
import json
import shutil
import unittest
from collections import Counter
from pathlib import Path

from harness import TESTS, AssayTest, mpirun
from made_heap_run import MIB, known_run
from made_run import make_run, many_ranks
from path_formats import (
    Cube,
    annotated_functions,
    by_function,
    folded_stacks,
    pprof_samples,
    text_message,
)

PROTO = Path("/usr/share/gocode/src/github.com/google/pprof/proto")
SOLVE = "ns::Grid<int>::solve(int)"
# main > solve > park > solve, where park also begins a thread; and two lines of main call solve.
TANGLED = """
INSERT INTO path VALUES(11, 2, 9, 1, 31, 0, 11), (12, 11, 2, 1, 12, 0, 12),
    (13, NULL, 1, 1, 6, 0, 13), (14, 13, 2, 1, 11, 0, 14);
INSERT INTO cost VALUES(1, 11, 1, NULL, 1, 0, 0.25, 0, 0), (2, 12, 1, NULL, 1, 0, 0.125, 0, 0),
    (2, 14, 1, NULL, 1, 0, 0.0625, 0, 0);
"""


class PathExportTest(AssayTest):
    def export(self, form, *flags, **options):
        return self.assay("export", "run.assay", "--format", form, "-o", form, *flags, **options)

    def folded(self, *flags):
        self.export("folded", *flags)
        return folded_stacks((self.folder / "folded").read_text())

    def pprof(self, *flags):
        self.export("pprof", *flags)
        (self.folder / "bare").write_bytes(gzip.decompress((self.folder / "pprof").read_bytes()))
        with open(self.folder / "bare", "rb") as bare:
            decode = "--decode=perftools.profiles.Profile"
            done = self.call("protoc", f"-I{PROTO}", decode, "profile.proto", stdin=bare)
        return pprof_samples(text_message(done.stdout))

    def pprof_stacks(self, kind, *flags):
        return [
            (tuple(name for location in locations for name, _ in location), values[kind])
            for locations, values, _ in self.pprof(*flags)
        ]

    def callgrind(self, *flags):
        self.export("callgrind", *flags)
        command = ["callgrind_annotate", "--threshold=100", "--auto=no"]
        runs = [self.call(*command, f"--inclusive={way}", "callgrind") for way in ("no", "yes")]
        self.assertEqual([done.stderr for done in runs], ["", ""])
        return [annotated_functions(done.stdout) for done in runs]

    def cube(self, *flags):
        self.export("cube", *flags)
        return Cube(self.folder / "cube")

    def cube_stacks(self, metric, *flags):
        return [(stack, sum(row)) for stack, row in self.cube(*flags).values[metric].items()]

    def check_functions(self, *flags, has_cube=True):
        report = self.assay("report", "run.assay", "--format", "json", *flags)
        functions = json.loads(report.stdout)["functions"]
        found = {
            "folded": (1e6, by_function(self.folded(*flags))),
            "pprof": (1e9, by_function(self.pprof_stacks("time", *flags))),
            "callgrind": (1e9, self.callgrind(*flags)),
        }
        if has_cube:
            found["cube"] = (1, by_function(self.cube_stacks("time", *flags)))
        for form, (per_s, (own, total)) in found.items():
            with self.subTest(form=form, flags=flags):
                whole_s = sum(row["self_s"] for row in functions)
                self.assertAlmostEqual(own.total() / per_s, whole_s, delta=1e-4)
                for row in functions:
                    name = row["name"].replace(" ", "_") if form == "folded" else row["name"]
                    self.assertAlmostEqual(own[name] / per_s, row["self_s"], delta=1e-4, msg=name)
                    self.assertAlmostEqual(
                        total[name] / per_s, row["total_s"], delta=1e-4, msg=name
                    )

    def test_times_are_those_of_the_report(self):
        make_run(self.folder / "run.assay", TANGLED)
        self.check_functions()
        self.check_functions("--ranks", "1")
        self.check_functions("--from", "2.5", "--to", "6", has_cube=False)

    def test_lines_calls_ranks_and_threads(self):
        make_run(self.folder / "run.assay")
        inlined = [[("main", 5)], [(SOLVE, 11), (SOLVE, 12)]]
        times = {rank: values["time"] for stack, values, rank in self.pprof() if stack == inlined}
        self.assertEqual(times, {"0": 7e9, "1": 2e9})
        send = ("main", SOLVE, "MPI_Send")
        self.assertEqual(self.folded("--metric", "sent"), [(send, 5000000800)])
        values = (cube := self.cube()).values
        self.assertEqual(cube.threads, [("node1", 0), ("node1", 0), ("node1", 1)])
        self.assertEqual(values["visits"][send], (10, 0, 30))
        self.assertEqual(values["time"]["park", "pthread_cond_wait"], (0, 9.5, 0))
        self.assertEqual(values["io_bytes_written"]["main", "write"], (4096, 0, 0))
        self.export("callgrind")
        text = (self.folder / "callgrind").read_text()
        self.assertIn(" MPI_Send\ncalls=40 0\n11 7500000000 0 40 5000000800 ", text)
        self.assertIn("\n12 9000000000 9000000000 ", text)

    def test_ranks_are_grouped_by_host(self):
        hosts = (
            "INSERT INTO host VALUES(2, 'node2', 8, NULL); UPDATE process SET host = 1 + rank % 2"
        )
        make_run(self.folder / "run.assay", many_ranks(4) + hosts)
        cube = self.cube("--ranks", "1-3")
        self.assertEqual(cube.threads, [("node2", 1), ("node2", 3), ("node1", 2)])
        self.assertEqual(cube.values["time"]["main", SOLVE, SOLVE], (2, 7, 7))

    def test_a_trace_has_its_waits(self):
        program = self.build("exported.c", "-fopenmp", mpi="openmpi")
        self.assay("trace", "-o", "run", "--", *mpirun("openmpi", 2), program)
        values = self.cube().values
        waits = self.query("SELECT pattern, sum(time_s) FROM wait GROUP BY pattern")
        self.assertTrue(waits)
        for pattern, time_s in waits:
            self.assertAlmostEqual(sum(map(sum, values[pattern].values())), time_s)

    def test_ranks_without_paths_are_left_out(self):
        shutil.copy(TESTS / "samples/version-2-profile.assay", self.folder / "run.assay")
        self.call("sqlite3", "run.assay", "INSERT OR IGNORE INTO brief_rank VALUES(1)")
        self.assertIn("leaves out rank 1", self.export("folded").stderr)
        self.check_functions()
        self.assertIn("no call paths", self.export("pprof", "--ranks", "1", status=125).stderr)

    def test_heap(self):
        run, changes = known_run()
        run.write(self.folder / "run.assay", changes)
        peak = self.report()["heap"]["peak_bytes"]
        for own, total in (
            by_function(self.folded()),
            by_function(self.pprof_stacks("peak")),
            by_function(self.cube_stacks("peak")),
            self.callgrind(),
        ):
            self.assertEqual((own.total(), total["build(int)"]), (peak, 80 * MIB))
            self.assertEqual(own["xmalloc"], 18 * MIB)
        counts = by_function(self.folded("--metric", "allocations"))[1]
        self.assertEqual((counts["step"], counts["main"]), (200000, 200112))
        by_rank = Counter()
        for _, values, rank in self.pprof():
            by_rank[rank] += values["allocations"]
        self.assertEqual(by_rank, {"0": 56, "1": 200056})
        self.assertIn("rank 1", self.export("massif").stderr)
        printed = self.call("ms_print", "massif").stdout
        self.assertIn("Detailed snapshots: [2 (peak)]", printed)
        self.assertRegex(printed, rf"1 +5,000 +{50 * MIB:,} .*\n +2 +7,500 +{peak:,} ")
        self.assertRegex(printed, r"->18.00% \S+ 0x0: xmalloc \(app.cpp:40\)\n\| ->12.00% .* halo ")
        self.export("massif", "--ranks", "0")
        self.assertIn(f"100.00% ({32 * MIB + 1024:,}B)", self.call("ms_print", "massif").stdout)
        self.assertIn("--from and --to", self.export("massif", "--to", "3", status=125).stderr)

    def test_names_stay_text(self):
        odd = """UPDATE function SET name = '(7) a;b #1 <&"]]>' || CAST(x'0aff' AS TEXT) || 'fn=x'
            WHERE name IN ('park', 'xmalloc');
            UPDATE host SET name = '<' || char(1); UPDATE command_word SET word = '"' || char(10);
            UPDATE source_file SET path = '(1)' || char(10) || '"&';"""
        shown = '(7) a;b #1 <&"]]>\\x0a\ufffdfn=x'
        make_run(self.folder / "run.assay", odd)
        stack = (shown, "pthread_cond_wait")
        self.assertIn(((shown.replace(";", ":").replace(" ", "_"), stack[1]), 9.5e6), self.folded())
        self.assertIn((stack, 9.5e9), self.pprof_stacks("time"))
        self.assertIn((stack, 9.5), self.cube_stacks("time"))
        self.assertEqual(self.callgrind()[1][shown], 9.5e9)
        run, changes = known_run()
        run.write(self.folder / "run.assay", changes + odd)
        self.export("massif")
        self.assertIn(shown.replace("#", "\uff03"), self.call("ms_print", "massif").stdout)

    def test_refusals_leave_nothing(self):
        make_run(self.folder / "run.assay")
        for words, *arguments in (
            ("assay heap", "massif"),
            ("--from and --to", "cube", "--from", "1"),
            ("Choose one of time, compute, calls", "folded", "--metric", "peak"),
            ("this window has no 'calls'", "folded", "--metric", "calls", "--to", "1"),
            ("--metric is for folded", "pprof", "--metric", "time"),
            ("within the run's", "callgrind", "--from", "99"),
        ):
            self.assertIn(words, self.export(*arguments, status=125).stderr)
        self.assertEqual([path.name for path in self.folder.iterdir()], ["run.assay"])


if __name__ == "__main__":
    unittest.main()
