"""assay.h and its Fortran module, against programs that time themselves."""

# ctest: run alone

import shutil
import subprocess
import sys
import tempfile
import unittest
from collections import Counter
from pathlib import Path

from harness import ASSAY, PROGRAMS, AssayTest, messages, mpirun, named

INCLUDE = Path(ASSAY).parent.parent / "include"
STRICT = ("-Wall", "-Wextra", "-pedantic", "-Wshadow", "-Wcast-qual", "-Werror", f"-I{INCLUDE}")


def timings(done):
    """What a program printed as NAME SECONDS, summed by name."""
    sums = Counter()
    for line in done.stdout.splitlines():
        name, seconds = line.rsplit(" ", 1)
        sums[name] += float(seconds)
    return sums


def counts(report):
    return {row["name"]: row["count"] for row in report["regions"]}


class RegionsTest(AssayTest):
    def assert_near(self, measured_s, true_s):
        self.assertAlmostEqual(measured_s, true_s, delta=0.015 + 0.05 * true_s)

    def note_with(self, report, words):
        found = [row["message"] for row in report["findings"] if words in row["message"]]
        self.assertEqual(len(found), 1, report["findings"])
        return found[0]


class OneProcess(RegionsTest):
    @classmethod
    def setUpClass(cls):
        folder = Path(tempfile.mkdtemp(prefix="assay-test-"))
        cls.addClassCleanup(shutil.rmtree, folder)
        cls.program = folder / "regions"
        command = ["cc", "-O2", "-g", "-pthread", f"-I{INCLUDE}", PROGRAMS / "regions.c", "-ldl"]
        subprocess.run([*command, "-o", cls.program], check=True)

    def measure(self, way, *flags, mode="profile", status=0):
        done = self.assay(mode, "-o", "run", *flags, self.program, way, status=status)
        return timings(done), self.report()

    def assert_times(self, report, truth, *names):
        for name in names:
            with self.subTest(name):
                self.assert_near(named(report["regions"], name)["time_s"], truth[name])

    def written_bytes(self, report):
        return named(report["io"]["files"], str(self.folder / "out"), "path")["written_bytes"]

    def assert_recorded(self, report, recorded_s):
        split_s = sum(report["split_s"].values())
        self.assert_near(split_s, recorded_s)
        bins = report["timeline"]["activity"]
        self.assertAlmostEqual(sum(sum(row["split_s"].values()) for row in bins), split_s, 3)
        for row in bins:
            self.assertLess(sum(row["split_s"].values()), row["to_s"] - row["from_s"] + 0.002)

    def test_regions_nest_recurse_and_belong_to_threads(self):
        truth, report = self.measure("nest")
        built = {f"built at run time {n}": 1000 for n in range(3)}
        self.assertEqual(
            counts(report),
            {"outer": 1, "recursive": 5, "shared": 3, '<b>"\x1b[2J\ufffd': 1, **built},
        )
        self.assert_times(report, truth, "outer", "recursive", "shared")
        self.assertNotIn("The region", messages(report, "not_measured"))
        self.assertNotIn("allocations", report["regions"][0])
        self.assertNotIn("stopped", report)
        self.assertEqual(self.query("SELECT count FROM regions WHERE name = 'shared'"), [(3,)])
        text = self.assay("report", "run.assay").stdout
        self.assertRegex(text, r"recursive +5 ")
        self.assertNotIn("\x1b", text)
        page = (self.folder / "run.html").read_text()
        self.assertIn("built at run time 2", page)
        self.assertNotIn('<b>"', page)

    def test_misuse_gives_sensible_times_and_is_named(self):
        truth, report = self.measure("misuse")
        self.assertEqual(counts(report), dict.fromkeys(truth, 1))
        self.assert_times(report, truth, *truth)
        self.assertIn("'first' and 'second'", self.note_with(report, "did not nest"))
        for words, names in (
            ("had no end", ("'left at exit'", "'left by a thread'")),
            ("no begin", ("'never begun'", "'left by a thread'")),
        ):
            for name in names:
                self.assertIn(name, self.note_with(report, words))

    def test_names_are_bounded_and_no_pass_is_lost(self):
        _, report = self.measure("many")
        found = counts(report)
        self.assertEqual(found.pop("[other regions]"), 5000 - 4096)
        self.assertEqual(found, {"x" * 1024: 1, **{f"step {n}": 1 for n in range(4095)}})
        self.assertIn("4096 names", self.note_with(report, "[other regions]"))

    def test_nothing_counts_in_any_thread_while_stopped(self):
        truth, report = self.measure("pause")
        self.assertEqual(counts(report), {"whole": 1, "asleep": 1})
        self.assert_times(report, truth, "whole")
        self.assert_near(named(report["regions"], "asleep")["time_s"], truth["whole"])
        self.assert_recorded(report, truth["whole"])
        self.assert_near(named(report["functions"], "nanosleep")["self_s"], truth["whole"])
        self.assertEqual(report["split_s"]["sleep"], 0)
        self.assertEqual(self.written_bytes(report), 6)
        functions = [row["name"].split(".")[0] for row in report["functions"]]
        self.assertIn("wanted", functions)
        self.assertNotIn("unwanted", functions)
        self.assertEqual(report["stopped"]["count"], 2)
        self.assert_near(report["stopped"]["time_s"], truth["stopped"])
        self.assertIn("assay_stop", self.note_with(report, "Recording was stopped"))
        self.assertNotIn("--start-stopped", messages(report, "not_measured"))

    def test_thousands_of_stops(self):
        truth, report = self.measure("flicker")
        self.assertEqual(self.written_bytes(report), 5000)
        self.assertEqual(report["stopped"]["count"], 5001)
        # The program cannot time the insides of the calls, where it may lose its CPU too.
        split_s = sum(report["split_s"].values())
        self.assertTrue(truth["recorded"] < split_s < report["stopped"]["time_s"], split_s)
        self.assert_recorded(report, named(report["regions"], "asleep")["time_s"])

    def test_start_stopped(self):
        script = ("sh", "-c", 'sleep 0.1; "$@"; exit', "sh")
        truth, report = self.measure("late", "--start-stopped", *script)
        self.assertEqual(counts(report), {"late": 1})
        self.assert_times(report, truth, "late")
        self.assert_recorded(report, truth["late"])
        self.assertEqual(self.written_bytes(report), 3)
        self.assertGreater(report["timeline"]["activity"][0]["to_s"], 0.3)
        self.assertNotRegex(messages(report, "not_measured"), "run with --start-stopped|never")

    def test_a_needless_start_suggests_the_option(self):
        _, report = self.measure("late")
        self.assertEqual(self.written_bytes(report), 13)
        self.note_with(report, "run with --start-stopped")

    def test_a_program_that_never_starts_is_told_so(self):
        _, report = self.measure("many", "--start-stopped")
        self.assertFalse({"regions", "split_s"} & set(report))
        self.note_with(report, "never called assay_start")

    def test_stops_combine_with_a_window(self):
        truth, report = self.measure("late", "--start-after", "0.1")
        ((start_s,),) = self.query("SELECT start_s FROM process")
        self.assert_recorded(report, start_s + 0.1 + truth["late"])
        _, report = self.measure("late", "--start-stopped", "--stop-after", "0.1")
        self.assertFalse({"regions", "split_s"} & set(report))

    def test_a_kill_while_stopped(self):
        truth, report = self.measure("die", status=137)
        self.assert_times(report, truth, "fatal")
        self.assert_recorded(report, truth["fatal"])
        self.assert_near(named(report["functions"], "nanosleep")["self_s"], 2 * truth["fatal"])
        self.assertIn("'fatal'", self.note_with(report, "had no end"))

    def allocations(self, report):
        return {
            row["name"]: (row["allocations"], row["allocated_bytes"]) for row in report["regions"]
        }

    def test_heap_gives_each_region_its_allocations(self):
        _, report = self.measure("allocate", mode="heap")
        self.assertEqual(
            self.allocations(report),
            {
                "outer": (20, 10100),
                "inner": (15, 150),
                "left at exit": (3, 150),
                "left by a thread": (2, 60),
            },
        )
        self.assertLess(report["heap"]["allocated_bytes"], 100 * 7777)

    def test_heap_after_a_kill(self):
        _, report = self.measure("die", mode="heap", status=137)
        count, size = self.allocations(report)["fatal"]
        self.assertEqual(count, 8)  # One is the buffer of stdout.
        self.assertGreater(size, 7000)

    def test_errno_and_dlerror_are_left_alone(self):
        self.call(self.program, "quiet")
        for mode in ("profile", "heap"):
            self.assertEqual(counts(self.measure("quiet", mode=mode)[1]), {"quiet": 1})


class Languages(RegionsTest):
    def regions_of(self, *command):
        self.call(*command)
        self.profile(*command)
        report = self.report()
        self.assertNotIn("The region", messages(report, "not_measured"))
        return counts(report)

    def test_header_is_clean_in_every_standard(self):
        for compiler in filter(shutil.which, ("gcc", "clang")):
            for standard in ("c89", "c99", "c2x", "c++98", "c++20"):
                flags = ("-xc++", "-Wold-style-cast") if "+" in standard else ("-xc",)
                with self.subTest(compiler=compiler, standard=standard):
                    source = PROGRAMS / "regions_plain.c"
                    self.call(compiler, f"-std={standard}", *STRICT, *flags, "-O2", "-c", source)

    def test_every_kind_of_linking(self):
        def build(*flags, output):
            return self.build("regions_plain.c", *STRICT, *flags, output=output)

        self.call(build("-static", "-Wl,--fatal-warnings", output="static"))
        self.assertEqual(self.regions_of(build("-fno-pie", "-no-pie", output="old")), {"plain": 1})
        plugin = build("-DPLUGIN", "-shared", "-fPIC", output="plugin.so")
        script = f"import ctypes; ctypes.CDLL({str(plugin)!r}).use_regions()"
        self.assertEqual(self.regions_of(sys.executable, "-c", script), {"plain": 1})

    def test_scope_guard(self):
        self.assertEqual(
            self.regions_of(self.build("regions_guard.cpp", *STRICT)),
            {"x" * 30 + "0": 2, "x" * 30 + "1": 2, "caught": 4},
        )

    def test_fortran(self):
        module = self.build(INCLUDE / "assay.f90", "-c", "-std=f2003", *STRICT, output="assay.o")
        program = self.build("regions_module.f90", "-fopenmp", module)
        self.assertEqual(self.regions_of(program), {"step 0": 1, "step 1": 2, "parallel": 2})
        self.assertEqual(self.report()["stopped"]["count"], 1)


class Ranks(RegionsTest):
    def run_ranks(self, *arguments):
        program = self.build("regions_mpi.c", f"-I{INCLUDE}", mpi="mpich")
        return timings(self.profile(*mpirun("mpich", 2), program, *arguments)), self.report()

    def test_spread_and_efficiency_are_of_the_recorded_part(self):
        truth, report = self.run_ranks()
        work = named(report["regions"], "work")
        self.assertEqual((work["count"], work["max_rank"]), (2, 1))
        self.assert_near(work["min_rank_s"], truth["work on 0"])
        self.assert_near(work["max_rank_s"], truth["work on 1"])
        self.assert_near(work["time_s"], sum(truth.values()))
        calls = {row["name"]: row["count"] for row in report["mpi"]["calls"]}
        self.assertEqual((calls["MPI_Barrier"], calls.get("MPI_Bcast")), (4, None))
        balance = sum(truth.values()) / 2 / truth["work on 1"]
        self.assertAlmostEqual(report["efficiency"]["load_balance"], balance, delta=0.05)
        self.assertGreater(report["efficiency"]["communication"], 0.8)

    def test_ranks_that_stop_unevenly_get_no_efficiency(self):
        _, report = self.run_ranks("only rank 0")
        self.assertNotIn("efficiency", report)
        self.note_with(report, "for different lengths of time")
        self.assertIn("on rank 0", self.note_with(report, "Recording was stopped"))


if __name__ == "__main__":
    unittest.main()
