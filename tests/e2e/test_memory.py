"""Memory as the kernel counts it: limits, growth, kills, and the parts of resident memory."""

import os
import re
import signal
import sqlite3
import threading
import unittest
from contextlib import closing, suppress
from pathlib import Path

from harness import ASSAY, PROGRAMS, messages, mpirun, named
from jobs import JobTest

MIB = 1 << 20
HISTORY = PROGRAMS / "memory_history.f90"
GROWING_LINE = 1 + HISTORY.read_text().partition("! grows")[0].count("\n")
FILL = PROGRAMS / "memory_fill.c"


def fill_line(mark):
    return f"{FILL.name}:{1 + FILL.read_text().partition(f'// {mark}')[0].count(chr(10))}"


def memory_mount():
    """The folder at which the memory controller is mounted, and the cgroup that it stands for."""
    mounts = [line.split() for line in Path("/proc/self/mountinfo").read_text().splitlines()]
    first = [row for row in mounts if row[-3] == "cgroup" and "memory" in row[-1].split(",")]
    return next(((row[4], row[3]) for row in first + [r for r in mounts if r[-3] == "cgroup2"]), ())


class MemoryTest(JobTest):
    def real_limit(self, limit):
        """Words that start a command in a new cgroup under the test's own; None if it may not."""
        own = re.search(r":memory:(.*)", Path("/proc/self/cgroup").read_text())
        if not own or not memory_mount():
            return None
        mount, root = memory_mount()
        cgroup = Path(mount, os.path.relpath(own[1], root), self.folder.name)
        try:
            cgroup.mkdir()
        except OSError:
            return None

        def is_removed():
            with suppress(OSError):
                cgroup.rmdir()
            return not cgroup.exists()

        self.addCleanup(self.wait_until, is_removed)
        (cgroup / "memory.limit_in_bytes").write_text(str(limit))
        (cgroup / "memory.swappiness").write_text("0")
        return ["sh", "-c", 'echo $$ > "$0/cgroup.procs" && exec "$@"', cgroup]

    def made_limit(self, limit):
        """The same with files of the kernel's form, which only that command sees."""
        files = self.folder / "cgroup"
        files.mkdir()
        words = ["unshare", "-rm", "sh", "-c", 'mount --bind "$0" "$1" && shift && exec "$@"']
        words += [files, *memory_mount()[:1]]
        if not memory_mount() or self.call(*words, "true", status=None).returncode:
            self.skipTest("no mount namespace with cgroups in it can be made")

        def put(text, *names):
            for name in names:
                (files / "new").write_text(f"{text}\n")
                (files / "new").rename(files / name)

        def play_kernel():
            while not is_over.wait(0.01):
                sizes = {}
                for pid in self.processes():
                    with suppress(OSError, TypeError):
                        status = Path(f"/proc/{pid}/status").read_text()
                        sizes[pid] = 1024 * int(re.search(r"RssAnon:\s*(\d+)", status)[1])
                put(min(sum(sizes.values()), limit), "memory.usage_in_bytes", "memory.current")
                if sum(sizes.values()) > limit:
                    put("oom_kill 1", "memory.oom_control", "memory.events")
                    os.kill(max(sizes, key=sizes.get), signal.SIGKILL)
                    return

        put(limit, "memory.limit_in_bytes", "memory.max")
        put("oom_kill 0", "memory.oom_control", "memory.events")
        put("inactive_file 0\ntotal_inactive_file 0", "memory.stat")
        is_over, kernel = threading.Event(), threading.Thread(target=play_kernel)
        kernel.start()
        self.addCleanup(kernel.join)
        self.addCleanup(is_over.set)
        return words

    def limit(self, limit):
        return self.real_limit(limit) or self.made_limit(limit)

    def history(self, mode, seconds, rate):
        program = self.build(HISTORY, mpi="mpich")
        return [ASSAY, mode, "-o", "run", *mpirun("mpich", 2), program, seconds, rate]

    def errors(self, report):
        return [row["kind"] for row in report["findings"] if row["severity"] == "error"]

    def assert_names_the_line(self, row):
        frame = row["stack"][0]
        self.assertEqual((Path(frame["file"]).name, frame["line"]), (HISTORY.name, GROWING_LINE))

    def test_a_growing_array_gets_a_forecast(self):
        self.call(*self.limit(600 * MIB), *self.history("heap", 1.5, 8))
        report = self.report()
        finding = named(report["findings"], "memory_growth", "kind")
        self.assert_names_the_line(finding)
        self.assertEqual(finding["ranks"], "0-1")
        self.assertIn("would reach the memory limit of 600 MiB", finding["message"])
        # 12 MiB a second are kept, and twice that is needed while the array is copied.
        (line,) = report["memory"]["growing"]
        self.assertTrue(9 * MIB < line["bytes_per_s"] < 30 * MIB, line)
        (limit,) = report["memory"]["limits"]
        self.assertEqual((limit["limit_bytes"], limit["ranks"]), (600 * MIB, "0-1"))
        self.assertTrue(18 * MIB < limit["peak_bytes"] < 200 * MIB, limit)
        self.assertTrue(15 < limit["full_after_s"] < 60, limit)
        self.assertEqual(self.errors(report), [])

    def check_kill_report(self, limited):
        self.call(*limited, *self.history("heap", 30, 40), status=None)
        report = self.report()
        self.assertEqual(self.errors(report), ["out_of_memory"])
        self.assert_names_the_line(report["findings"][0])
        self.assertIn(f"{HISTORY.name}:{GROWING_LINE}", report["findings"][0]["message"])
        kill = report["memory"]["kill"]
        self.assertEqual((kill["is_certain"], kill["limit_bytes"]), (True, 128 * MIB))
        self.assert_names_the_line(kill["holders"][0])
        self.assertGreater(kill["holders"][0]["held_bytes"], 40 * MIB)
        self.assertGreater(len(kill["last_minute"]), 20)
        self.assertGreater(kill["last_minute"][-1]["used_bytes"], 80 * MIB)

    def test_the_kernels_kill_names_the_line(self):
        self.check_kill_report(self.real_limit(128 * MIB) or self.skipTest("no cgroup can be made"))

    def test_a_kill_by_files_of_the_same_form_names_the_line(self):
        self.check_kill_report(self.made_limit(128 * MIB))

    def kill_message(self, *arguments):
        program = self.build(FILL.name)
        self.call(
            *self.limit(64 * MIB), ASSAY, "heap", "-o", "run", program, *arguments, status=None
        )
        return messages(self.report(), "out_of_memory")

    def test_a_block_that_was_never_touched_is_not_blamed(self):
        message = self.kill_message("heap", 1000)
        self.assertIn(f"{fill_line('fills')} in take held the most", message)
        self.assertIn(f"{fill_line('reserves')} in main asked for 1000 MiB, but most", message)
        self.assertIn(f"{fill_line('fills')} in take held", self.report()["verdict"])
        self.assertNotIn(f"{fill_line('reserves')}", self.report()["verdict"])
        kill = self.report()["memory"]["kill"]
        self.assertLess(kill["holders"][1]["resident_bytes"], 8 * MIB)
        self.assertTrue(30 * MIB < kill["last_minute"][-1]["top_line_bytes"] < 100 * MIB, kill)

    def test_a_static_array_is_blamed_by_name(self):
        self.assertIn("The static array field held the most", self.kill_message("static", 2))
        resident = self.report()["memory"]["resident"]
        static = named(resident["parts"], "static", "part")
        self.assertLessEqual(named(resident["arrays"], "field")["resident_bytes"], static["bytes"])

    def test_small_blocks_are_blamed_and_so_is_their_table(self):
        message = self.kill_message("small")
        self.assertIn(f"{fill_line('crumbs')} in take held the most", message)
        self.assertIn("would have lasted longer alone; --sample", message)

    def test_a_leak_through_a_shared_line_names_its_caller(self):
        self.assay("heap", "-o", "run", self.build(FILL.name), "teeth")
        message = messages(self.report(), "memory_growth")
        self.assertIn(f"from {fill_line('leaks')} in leak_beside_teeth (through", message)
        self.assertEqual(len(self.report()["memory"]["growing"]), 1)

    def test_sbrk_and_finished_threads_are_no_slack(self):
        program = self.build(FILL.name)
        for way, part, least in (("sbrk", "other", 5 * MIB), ("threads", "stacks", MIB / 4)):
            self.assay("heap", "-o", "run", program, way)
            parts = {
                row["part"]: row["bytes"] for row in self.report()["memory"]["resident"]["parts"]
            }
            self.assertGreater(parts[part], max(least, 2 * parts["slack"]), parts)

    def test_a_profile_tells_of_a_child_that_ran_out(self):
        script = "head -c 1G /dev/zero | tail -c 1G | cat > /dev/null"
        self.call(*self.limit(64 * MIB), ASSAY, "profile", "-o", "run", "sh", "-c", script)
        message = messages(self.report(), "out_of_memory")
        self.assertIn("the kernel killed tail", message)
        self.assertIn("`assay heap`", message)

    def test_a_cancel_or_a_kill_is_not_for_want_of_memory(self):
        limited = self.limit(600 * MIB)
        script = "echo ready; exec sleep 30"
        for number in (signal.SIGTERM, signal.SIGKILL):
            job = self.start(*limited, ASSAY, "heap", "-o", "run", "sh", "-c", script)
            victims = [pid for pid in self.processes() if self.is_named(pid, "sh", "sleep")]
            os.kill(job.pid if number == signal.SIGTERM else victims[0], number)
            self.assertEqual(job.wait(), 128 + number)
            self.assertEqual(self.errors(self.report()), ["killed"])

    def is_named(self, pid, *names):
        return Path(f"/proc/{pid}/comm").read_text().strip() in names

    def test_the_parts_of_resident_memory(self):
        self.assay("heap", "-o", "run", self.build("memory_parts.c", "-D_GNU_SOURCE"))
        report = self.report()
        resident = report["memory"]["resident"]
        parts = {row["part"]: row["bytes"] for row in resident["parts"]}
        self.assertEqual(sum(parts.values()), resident["bytes"])
        self.assertAlmostEqual(resident["bytes"], report["memory"]["peak_rss_bytes"], delta=3 * MIB)
        # A huge page makes all of its 2 MiB resident.
        huge = Path("/sys/kernel/mm/transparent_hugepage/enabled")
        delta = 4.5 if huge.exists() and "[always]" in huge.read_text() else 0.5
        expected = {"heap": 72, "untouched": -30, "slack": 12, "mapped": 6, "static": 8}
        for part, size in {**expected, "shared": 4, "files": 2, "stacks": 3}.items():
            self.assertAlmostEqual(parts[part] / MIB, size, delta=delta, msg=part)
        self.assertTrue(0 < parts["code"] and 0 < parts["assay"], parts)
        for name, size, written in (("half_written", 16, 8), ("only_read", 8, 0)):
            array = named(resident["arrays"], name)
            self.assertEqual(array["size_bytes"], size * MIB)
            self.assertAlmostEqual(array["resident_bytes"] / MIB, written, delta=delta)
        self.assertEqual(messages(report, "memory_growth"), "")
        self.assertRegex(self.assay("report", "run.assay").stdout, r"never touched +-\d\d\.\d MiB")

    def test_fortran_arrays_have_their_own_names(self):
        self.assay("heap", "-o", "run", self.build("memory_statics.f90"))
        rows = self.query(
            "SELECT name, size_bytes FROM static_arrays WHERE module LIKE '%/memory_statics'"
            " ORDER BY resident_bytes DESC"
        )
        self.assertEqual(rows, [(name, 8 * MIB) for name in ("grid::whole", "/fields/", "//")])

    def test_a_process_that_was_not_looked_into_says_so(self):
        self.assay("heap", "-o", "run", "true")
        # On a busy machine even this one may be caught in time.
        with closing(sqlite3.connect(self.folder / "run.assay")) as database:
            database.executescript("DELETE FROM survey")
        self.assertNotIn("resident", self.report()["memory"])
        self.assertIn("too short-lived to look into", self.assay("report", "run.assay").stdout)


if __name__ == "__main__":
    unittest.main()
