"""What a user reads of `assay heap`: of made runs, whose figures are known, and of real ones."""

import csv
import io
import random
import re
import sqlite3
import unittest
from contextlib import closing

from harness import TESTS, messages, named
from made_heap_run import APP, FIGURES, MIB, NEW, START, HeapRun, at, known_run, under_main
from test_report import FORMATS, MadeRunTest, Page

TABLES = (["functions"], ["lines"], ["tree"], ["ranks"], ["callers", "main"], ["source", "app.cpp"])
MEASURES = ("peak", "leaks", "count", "bytes", "temporary")


def functions_of(site):
    return [frame["function"] for frame in site["stack"]]


def boxes_of(html):
    """For each flame graph, (left, width, top, tooltip) of each box."""
    box = r'style="left:([\d.]+)%;width:([\d.]+)%;top:(\d+)px" title="([^"]*)"'
    return [
        [(*map(float, found[:3]), found[3]) for found in re.findall(box, graph)]
        for graph in html.split("<div class=flame")[1:]
    ]


class HeapReportTest(MadeRunTest):
    def make(self, changes=""):
        run, rest = known_run()
        run.write(self.folder / "run.assay", rest + changes)

    def show(self, *arguments):
        return self.assay("show", "run", *arguments).stdout

    def assert_has_row(self, text, *cells):
        row = r"(?m)^ +" + " +".join(map(re.escape, cells)) + "$"
        self.assertRegex(text, row)


class KnownFigures(HeapReportTest):
    def setUp(self):
        super().setUp()
        self.make()

    def test_the_peak_is_the_largest_process_and_the_sites_add_up(self):
        heap = self.report()["heap"]
        self.assertEqual(
            [heap[key] for key in FIGURES],
            [200112, 726 * MIB + 5120, 200000, 4 * MIB + 5120, 100 * MIB],
        )
        for key in FIGURES:
            self.assertEqual(sum(site[key] for site in heap["sites"]), heap[key], key)
        self.assertEqual(
            [heap[key] for key in ("peak_rank", "peak_s", "peak_error_bytes", "is_estimate")],
            [1, 7.5, 32768, False],
        )
        self.assertNotIn("sample_bytes", heap)
        self.assertEqual(
            [rank["peak_bytes"] for rank in heap["ranks"]], [32 * MIB + 1024, 100 * MIB]
        )
        self.assertEqual([size["allocations"] for size in heap["sizes"]], [100, 200000])
        self.assertEqual((heap["mapped"]["peak_bytes"], heap["mapped"]["peak_rank"]), (8 * MIB, 0))
        self.assertEqual([site["line"] for site in heap["mapped"]["sites"]], [15])

    def test_plumbing_is_left_out_of_stacks_and_library_calls_stay(self):
        sites = self.report()["heap"]["sites"]
        grid = named(sites, 20, key="line")
        self.assertEqual(grid["stack"][0], {"function": "build(int)", "file": APP, "line": 20})
        self.assertEqual((grid["allocations"], grid["peak_bytes"]), (4, 80 * MIB))
        self.assertEqual(functions_of(named(sites, 11, key="line"))[:2], ["__strdup", "main"])
        self.assertIn("PMPI_Init", functions_of(named(sites, 5, key="line")))

    def test_what_libraries_keep_is_not_the_programs_leak(self):
        heap = self.report()["heap"]
        self.assertEqual(heap["unfreed_by_libraries_bytes"], 4 * MIB + 1024)
        self.assertEqual({site["line"] for site in heap["sites"] if site["is_library"]}, {5, 12})

    def test_the_verdict(self):
        self.assertEqual(
            self.report()["verdict"],
            "The heap peaks at 100 MiB on rank 1, 80% from build (app.cpp:20). "
            "The job never frees 4.00 KiB over all ranks, all from main (app.cpp:11). "
            "It makes 200,000 temporary allocations, nearly all from step (app.cpp:35).",
        )
        self.assert_fits_a_screen()

    def test_nothing_is_said_of_time(self):
        self.assertFalse({"samples", "functions", "lines", "split_s"} & set(self.report()))
        for form in FORMATS:
            self.assertNotRegex(self.rendered(form), "--ranks|Hottest|Compute takes")

    def test_tables_name_the_way_and_the_callers(self):
        text = self.rendered("text")
        for cells in (
            ("build (app.cpp:20)", "through std::vector", "cells.resize(n);", "80.0%", "80.0 MiB"),
            ("from halo (app.cpp:30)", "12.0%", "12.0 MiB"),
            ("main (app.cpp:11)", "in strdup", "name = strdup(word);", "100.0%", "4.00 KiB"),
            ("main (app.cpp:5)", "in MPI_Init", "100.0%", "4.00 MiB"),
            ("20", "80.0 MiB", "4", "cells.resize(n);"),
            ("Peak heap", "32.0 MiB", "0", "66.0 MiB", "100 MiB", "1"),
        ):
            self.assert_has_row(text, *cells)

    def test_memory_over_time(self):
        last = {"at_s": 10, "bytes": 90 * MIB, "highest_bytes": 100 * MIB, "mapped_bytes": 0}
        self.assertEqual(self.report()["heap"]["timeline"][-1], {**last, "rss_bytes": 120 * MIB})
        # Each of the 12 rows is 10 MiB.
        rows = re.findall(r"(?m)^.{15}\|(.*)", self.rendered("text"))[:12]
        self.assertEqual("".join(row.ljust(84)[83] for row in reversed(rows)), ".AAAAAAAA^ -")

    def test_flame_graphs(self):
        peak, leaks, count, temporary = boxes_of(self.rendered("html"))
        self.assertEqual(
            [(*box[:3], box[3].split("&#10;")[0]) for box in peak],
            [
                (0, 100, 0, "main"),
                (0, 80, 18, "build(int)"),
                (0, 80, 36, "app.cpp:20"),
                (80, 12, 18, "halo"),
                (80, 12, 36, "xmalloc"),
                (80, 12, 54, "app.cpp:40"),
                (92, 6, 18, "step"),
                (92, 6, 36, "xmalloc"),
                (92, 6, 54, "app.cpp:40"),
                (98, 2, 18, "PMPI_Init"),
            ],
        )
        self.assertEqual(leaks[1][3], "__strdup&#10;4.00 KiB, 100.0%&#10;Called at app.cpp:11")
        self.assertIn("200,112", count[0][3])
        self.assertIn("199,990", temporary[1][3])

    def test_csv(self):
        rows = list(csv.DictReader(io.StringIO(self.rendered("csv"))))
        peaks = [r for r in rows if (r["section"], r["field"]) == ("heap.sites", "peak_bytes")]
        self.assertEqual((peaks[0]["name"], int(peaks[0]["number"])), ("build(int)", 80 * MIB))

    def test_show(self):
        self.assert_has_row(self.show("functions"), "main", "2.0%", "2.00 MiB", "100 MiB", "105")
        self.assert_has_row(
            self.show("tree", "--by", "count"), "99.9%", "200,000", "600 MiB", "step", "app.cpp:14"
        )
        self.assert_has_row(
            self.show("callers", "xmalloc"), "66.7%", "12.0 MiB", "3", "halo", "app.cpp:30"
        )
        self.assert_has_row(self.show("source", "app.cpp"), "19", "// The grid.")
        self.assertRegex(self.show("lines", "--by", "leaks"), "(?s)Never freed.*Kept by libraries")
        self.assertRegex(self.show("ranks"), r"(?s) 1 +node1 +100 MiB.* 0 +node1 +32.0 MiB")
        self.assertRegex(self.show("lines", "--ranks", "0"), r"build .* 93.7% +30.0 MiB")

    def test_show_says_what_it_cannot_do(self):
        self.assertIn("whole run", self.refusal("show", "run", "lines", "--from", "1"))
        self.assertIn("assay profile", self.refusal("show", "run", "waiting"))
        self.assertIn("Choose peak", self.refusal("show", "run", "tree", "--by", "size"))
        MadeRunTest.make(self)
        self.assertIn("assay heap", self.refusal("show", "run", "tree", "--by", "peak"))


class OtherRuns(HeapReportTest):
    def test_the_leaks_of_a_killed_job_are_not_known(self):
        self.make("""UPDATE process SET ending = 'signal', ending_code = 9;
            INSERT INTO note VALUES(1, 'error', 'killed', 'Rank 1 was killed. Ask why.', '1');""")
        report = self.report()
        self.assertRegex(
            report["verdict"],
            r"^Rank 1 was killed\. The heap.*4.00 MiB in all, so its leaks are not known\.$",
        )
        self.assertEqual(report["heap"]["unfreed_when_cut_short_bytes"], 4 * MIB + 5120)
        self.assertNotIn("Never freed", self.rendered("text"))
        self.assert_fits_a_screen()

    def test_estimates_are_marked(self):
        self.make("UPDATE heap_process SET sample_bytes = 65536")
        report = self.report()
        self.assertEqual(
            [report["heap"][key] for key in ("is_estimate", "sample_bytes")], [True, 65536]
        )
        self.assertIn("peaks at about 100 MiB", report["verdict"])
        self.assertIn("64.0 KiB", messages(report, "sampled"))
        shown = [self.rendered(form) for form in ("summary", "text", "html")]
        for text in shown + [self.show(*table) for table in TABLES]:
            self.assertIn("~", text)
            self.assertNotRegex(text, r"(?<!~)(?<!about )(80\.0 MiB|199,990)")

    def test_the_last_minute_of_a_long_run_has_its_own_chart(self):
        self.make("UPDATE instant SET at_s = 3595 + 5 * id")
        self.assertIn("Its last minute. From 3540 s", self.rendered("text"))

    def test_code_without_lines_is_named_by_its_most_telling_function(self):
        run = HeapRun()
        main = [*START, ("main", "tool")]
        for frames, size in (
            ([("parse", "tool"), ("PyMem_Malloc", "tool"), ("tool+0x40", "tool")], 600),
            ([("Pair::allocate()", "tool"), ("void Memory::create<int>(int*&)", "tool")], 300),
            ([("fill(std::vector<int, std::allocator<int> >&)", "tool"), NEW], 100),
        ):
            run.add(1, main + frames, 1, size, 0, 0, size)
        run.add(1, [*main, ("PMPI_Init", "mpi"), ("[frames left out]", None)], 1, 9, 0, 9, 0)
        run.add(1, [("ld+0x10", "ld"), ("init", "udev")], 1, 50, 0, 50, 50)
        run.write(self.folder / "run.assay")
        self.assertIn(
            "57% from parse. Only libraries leave memory at exit: 59 B", self.report()["verdict"]
        )
        lines = self.show("lines")
        self.assert_has_row(lines, "parse", "through PyMem_Malloc", "57.1%", "600 B")
        self.assert_has_row(lines, "Pair::allocate", "through Memory::create<>", "28.6%", "300 B")
        self.assert_has_row(lines, "fill", "9.5%", "100 B")
        self.assert_has_row(lines, "init", "at start-up", "4.8%", "50 B")

    def test_runs_with_nothing_to_tell(self):
        for changes, verdict in (
            ("", "Nothing was allocated on the heap."),
            ("DELETE FROM heap_process", "No allocations were recorded."),
        ):
            HeapRun().write(self.folder / "run.assay", changes)
            for form in FORMATS:
                self.assertIn(verdict, self.rendered(form))
        self.assertNotIn("heap", self.report())

    def test_users_text_stays_text(self):
        self.make("""UPDATE function SET name = name || '"><script>&' || char(27, 10);
            UPDATE source_file SET path = path || '<img src=x>';
            UPDATE heap_process SET allocator = '<script>'""")
        page = Page(self.rendered("html"))
        self.assertFalse({"script", "img"} & page.tags)
        self.assertEqual(page.open, [])
        for form in FORMATS:
            self.assertNotIn("\x1b", self.rendered(form))

    def test_the_page_is_bounded(self):
        run, dice = HeapRun(), random.Random(1)
        for _ in range(600):
            frames = [at(f"f{dice.randrange(2 + depth)}" * 20, depth + 1) for depth in range(60)]
            run.add(1, under_main(1, *frames), 1, 8, 1, 8, 8)
        run.write(self.folder / "run.assay")
        html = self.rendered("html")
        self.assertEqual([0 < len(boxes) <= 600 for boxes in boxes_of(html)], [True] * 4)
        self.assertLess(len(html), 1 << 20)
        self.assertEqual(len(self.report()["heap"]["sites"]), 600)
        self.assert_fits_a_screen()

    def test_damaged_rows_never_crash_a_reader(self):
        dice = random.Random(2)
        values = (0, -1, 3, 1 << 62, -(1 << 62), 1e300, "", "x")
        tables = "heap_process heap_site heap_size heap_level heap_line_level instant path".split()
        for turn in range(20):
            self.make()
            with closing(sqlite3.connect(self.folder / "run.assay")) as database, database:
                for table in dice.sample(tables, 3):
                    columns = database.execute(f"PRAGMA table_info({table})").fetchall()
                    column = dice.choice(columns[1:])[1]
                    database.execute(
                        f"UPDATE OR IGNORE {table} SET {column} = ?", (dice.choice(values),)
                    )
            self.assertEqual(self.report()["schema"], 1)
            self.assertEqual(Page(self.rendered("html")).open, [])
            self.rendered("text")
            shown = self.assay(
                "show", "run", *TABLES[turn % 6], "--by", MEASURES[turn % 5], status=None
            )
            self.assertIn(shown.returncode, (0, 125), shown.stderr)


class RealRuns(HeapReportTest):
    def test_the_example_and_its_cure(self):
        source = TESTS.parent / "examples/particles.cpp"
        lines = source.read_text().splitlines()
        peak, leak, churn = (
            f"(particles.cpp:{1 + next(n for n, line in enumerate(lines) if code in line)})"
            for code in ("push_back", "strdup", "resize")
        )
        program = self.build(source)
        summary = self.assay("heap", "-o", "run", program).stderr
        verdict = self.report()["verdict"]
        for part in (f"main {peak}", f"792 B, all from name_of {leak}", f"pull_on {churn}"):
            self.assertIn(part, verdict)
            self.assertIn(part, " ".join(summary.split()))
        self.assay("heap", "-o", "run", program, "mended")
        self.assertRegex(
            self.report()["verdict"], r"peaks at \d+ KiB.*Only libraries leave memory at exit"
        )

    def test_the_chart_and_the_table_agree_where_there_are_no_lines(self):
        self.assay("heap", "-o", "run", self.build("through_a_wrapper.c", "-g0", "-O0"))
        text = self.rendered("text")
        for function, size in (("make_large", "6.00 MiB"), ("make_small", "2.00 MiB")):
            self.assertRegex(text, rf"(?m)^  [A-F]  up to +{size}  {function}$")
            self.assertRegex(text, rf"{function} +through xmalloc +[\d.]+% +{size}")


if __name__ == "__main__":
    unittest.main()
