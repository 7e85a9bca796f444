"""The run file names each allocation by the user's own line, and keeps that line's text."""

import unittest

from harness import PROGRAMS, TESTS, WORKLOADS, AssayTest, mpirun

LINES = """SELECT trim(text), unfreed_bytes FROM heap_lines JOIN source USING(file, line)
           WHERE space = 'heap' AND rank = ?"""


class Lines(AssayTest):
    def heap(self, *command, **options):
        self.assay("heap", "-q", "-o", "run", "--", *command, **options)

    def assert_lines(self, source, rank=0):
        lines = [line.strip() for line in (PROGRAMS / source).read_text().splitlines()]
        marked = {line: int(line.split()[-1]) for line in lines if line.split()[-2:-1] == ["holds"]}
        found = dict(self.query(LINES, rank))
        self.assertGreater(len(marked), 1)
        self.assertEqual({line: found.get(line) for line in marked}, marked)

    def test_containers_answer_to_their_caller_inlined_or_not(self):
        for compiler, *flags in (
            ("g++", "-O0", "-static-libstdc++"),
            ("g++", "-DOWN_NEW"),
            ("clang++", "-O1"),
        ):
            with self.subTest(compiler=compiler, flags=flags):
                self.heap(self.build("heap_lines.cpp", *flags, compiler=compiler))
                self.assert_lines("heap_lines.cpp")

    def test_fortran_and_mpi_answer_to_their_caller_on_each_rank(self):
        self.heap(*mpirun("mpich", 2), self.build("heap_lines.f90", mpi="mpich"))
        for rank in range(2):
            self.assert_lines("heap_lines.f90", rank)
            texts = " ".join(text for text, _ in self.query(LINES, rank))
            self.assertIn("MPI_Init", texts)
            self.assertIn("print", texts)
        self.assertEqual(self.query("SELECT message FROM note"), [])

    def test_code_without_lines_is_named_and_the_peak_is_in_the_timeline(self):
        self.heap(self.build(WORKLOADS / "alloc_storm.c", "-g0"), 300000)
        ((note,),) = self.query("SELECT message FROM note")
        self.assertRegex(note, "memory at the peak .* without source lines, in alloc_storm.* -g")
        ((peak_bytes, highest_bytes),) = self.query(
            "SELECT peak_bytes, (SELECT highest_bytes FROM heap_timeline WHERE space = 'heap'"
            " AND at_s >= peak_s ORDER BY at_s) FROM heap_ranks WHERE space = 'heap'"
        )
        self.assertEqual(highest_bytes, peak_bytes)
        self.assertLess((self.folder / "run.assay").stat().st_size, 1000000)

    def test_lines_stay_exact_when_the_paths_are_too_many_to_keep(self):
        self.heap(self.build("heap_many_paths.c", "-O0"))
        self.assert_lines("heap_many_paths.c")
        ((note,),) = self.query("SELECT message FROM note")
        self.assertIn("[frames left out]", note)
        self.assertLess(self.query("SELECT count(*) FROM path"), [(101000,)])

    def test_the_manual_has_every_column_of_the_views(self):
        self.heap("true")
        manual = (TESTS.parent / "docs/run-file.md").read_text()
        views = self.query(
            "SELECT name FROM sqlite_schema WHERE type = 'view' AND name GLOB 'heap*'"
        )
        self.assertGreaterEqual(len(views), 5)
        for (view,) in views:
            self.assertIn(f"| `{view}` |", manual)
            for _, column, *_ in self.query(f"PRAGMA table_info({view})"):
                self.assertIn(f"`{column}`", manual)


if __name__ == "__main__":
    unittest.main()
