"""What the tapes of a trace hold, however the job or its recording ends."""

import json
import resource
import shutil
import unittest
from collections import Counter
from pathlib import Path

import raw_records
from harness import ASSAY, TESTS, messages, mpirun
from jobs import JobTest

TOOLS = Path(ASSAY).parent.parent / "tests"
# As in src/record/event.h.
CALL, POLLS, SAMPLE, BEGIN, END, TEAM_BEGIN, TEAM_END, PAUSE = range(8)
SEND, POST, RECEIVE = range(3)
UNFINISHED, VOID, WILD = 2, 4, 8
WILD_TAG, NEVER_TAG = 2, 3  # As in mpi_steps.c.
MAIN_THREADS = (
    "SELECT position, from_ns / 1e9, to_ns / 1e9, cut_by, end_s FROM trace_thread"
    " JOIN thread ON thread.id = thread JOIN process ON process.id = process"
    " WHERE role = 'main' ORDER BY rank"
)
MESSAGES = "SELECT matched_messages, unmatched_sends, unmatched_receives FROM trace_total"


class TraceTest(JobTest):
    def steps(self, count, ending="finish"):
        program = self.build("mpi_steps.c", f"-I{TESTS.parent}/include", mpi="mpich")
        return [*mpirun("mpich", 2), program, count, ending]

    def trace(self, *command, flags=()):
        self.assay("trace", "-q", "-o", "run", *flags, "--", *command)

    def events(self, rank, name="run"):
        """Of the rank's main thread, each with the name of its call or region."""
        names = dict(
            self.query(
                "SELECT trace_site.id, coalesce(operation.name, region.name) FROM trace_site"
                " LEFT JOIN operation ON operation.id = operation"
                " LEFT JOIN region ON region.id = region",
                name=name,
            )
        )
        thread = self.query(MAIN_THREADS, name=name)[rank][0]
        lines = self.call(TOOLS / "print_events", f"{name}.assay").stdout.splitlines()
        events = (event for event in map(json.loads, lines) if event["thread"] == thread)
        return [{**event, "name": names.get(event["site"])} for event in events]

    def cuts(self, name="run"):
        return [row[3] for row in self.query(MAIN_THREADS, name=name)]


def parts_of(event):
    return [(part["type"], part["flags"], part["peer"], part["tag"]) for part in event["parts"]]


class Whole(TraceTest):
    def test_events_of_each_kind_agree_with_the_profile(self):
        self.trace(*self.steps(10, "mix"))
        self.assertEqual(self.results(), ["run.assay", "run.html"])
        self.assertEqual(self.query(MESSAGES), [(22, 0, 0)])
        self.assertEqual(self.cuts(), [None, None])
        events = self.events(0)

        def only(kind):
            return [event for event in events if event["type"] == kind]

        counted = Counter()
        for event in only(CALL) + only(POLLS) + only(SAMPLE):
            counted[event["site"]] += event["count"] or 1
        costs = self.query(
            "SELECT trace_site.id, count FROM cost LEFT JOIN trace_site"
            " ON (trace_site.path, trace_site.operation) = (cost.path, cost.operation)"
            " AND trace_site.file IS cost.file WHERE thread = 1 AND count"
        )
        self.assertEqual(counted, dict(costs))
        self.assertEqual([(e["name"], e["count"]) for e in only(POLLS)], [("MPI_Test", 100)])
        self.assertEqual([e["name"] for e in only(BEGIN) + only(END)], ["work", "work"])
        (pause,) = only(PAUSE)
        self.assertGreaterEqual(pause["leave_ns"] - pause["enter_ns"], 0.02e9)
        self.assertEqual(
            [parts_of(event) for event in events if event["name"] == "MPI_Irecv"],
            [[(POST, WILD, 1, WILD_TAG)], [(POST, VOID, 1, NEVER_TAG)]],
        )
        ((sampled_s,),) = self.query(
            "SELECT sum(time_s) FROM cost JOIN operation ON operation.id = operation"
            " WHERE thread = 1 AND count AND name = 'compute'"
        )
        self.assertAlmostEqual(sum(e["inside_ns"] for e in only(SAMPLE)) / 1e9, sampled_s, 6)

    def test_another_clock_gives_the_same_waits(self):
        self.trace(*self.steps(1500), flags=["--no-merge"])
        waits = {}
        for name, offset_s, drift_ppm in ("same", 0, 0), ("ahead", 7, 50), ("behind", -3, -50):
            folder = shutil.copytree(self.folder / "run.assay.d", self.folder / f"{name}.assay.d")
            if offset_s:
                moved = max(raw_records.process_files(folder), key=lambda f: f.stat().st_size)
                self.call(TOOLS / "move_clock", moved, "elsewhere", offset_s, drift_ppm)
            self.assay("merge", "-q", folder)
            self.assertEqual(self.query(MESSAGES, name=name), [(3000, 0, 0)])
            by_thread = (
                "SELECT thread, sum(time_s) FROM wait WHERE pattern = 'late_sender' GROUP BY 1"
            )
            waits[name] = dict(self.query(by_thread, name=name))
        total_s = sum(waits["same"].values())
        self.assertGreater(total_s, 0.9 * 1500 * 50e-6)
        for name in "ahead", "behind":
            self.assertEqual(self.query("SELECT count(*) FROM trace_clock", name=name), [(2,)])
            for thread in {*waits["same"], *waits[name]}:
                true_s, found_s = (waits[run].get(thread, 0) for run in ("same", name))
                self.assertAlmostEqual(found_s, true_s, delta=0.01 * total_s, msg=name)

    def test_a_merge_without_room_keeps_the_records_and_leaves_nothing(self):
        self.trace("true", flags=["--no-merge"])
        before = sorted(self.folder.rglob("*"))
        failed = self.assay(
            "merge",
            "run.assay.d",
            status=125,
            preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (8192, 8192)),
        )
        self.assertIn("The raw records are kept", failed.stderr)
        self.assertEqual(sorted(self.folder.rglob("*")), before)
        self.assay("merge", "run.assay.d")
        self.assertEqual(self.cuts(), [None])


class Cut(TraceTest):
    def assert_deadlock(self, name):
        for rank, (_, _, to_s, _, _) in enumerate(self.query(MAIN_THREADS, name=name)):
            last = [event for event in self.events(rank, name) if event["type"] == CALL][-1]
            self.assertEqual((last["name"], last["flags"]), ("MPI_Recv", UNFINISHED))
            self.assertEqual(parts_of(last), [(POST, 0, 1 - rank, NEVER_TAG)])
            self.assertAlmostEqual(last["leave_ns"] / 1e9, to_s, 6)
        self.assertEqual(self.query(MESSAGES, name=name)[0][:2], (40, 0))

    def is_in_deadlock(self):
        self.assay("merge", "-q", "run.assay.d", "-o", "live")
        return all(
            any(
                e["flags"] == UNFINISHED and e["name"] == "MPI_Recv" for e in self.events(n, "live")
            )
            for n in range(2)
        )

    def test_a_deadlock_while_it_runs_and_once_all_is_killed(self):
        self.start(ASSAY, "trace", "-o", "run", *self.steps(20, "deadlock"))
        self.wait_until(self.is_in_deadlock)
        self.assertEqual(self.cuts("live"), ["running", "running"])
        self.assert_deadlock("live")
        self.assertIn("still running", self.assay("report", "run.assay.d").stdout)

        self.kill_everything()
        self.assay("merge", "run.assay.d")
        self.assertEqual(self.cuts(), [None, None])
        self.assert_deadlock("run")
        blocked = "SELECT peers, tag FROM unmatched WHERE is_blocked ORDER BY thread"
        self.assertEqual(self.query(blocked), [("1", NEVER_TAG), ("0", NEVER_TAG)])

    def test_a_rank_that_never_came_is_named(self):
        program = self.build("mpi_absent.c", mpi="mpich")
        self.assay("trace", "-q", "-o", "run", *mpirun("mpich", 2), program, status=None)
        self.assertEqual(self.query("SELECT what, peers FROM unmatched"), [("collective", "1")])
        self.assertEqual(self.report()["waits"][0]["pattern"], "wait_at_barrier")

    def test_at_max_size_events_stop_and_the_profile_goes_on(self):
        self.trace(*self.steps(1000), flags=["--max-size", "24K"])
        self.assertEqual(self.cuts(), ["max_size", "max_size"])
        ((matched, *unmatched),) = self.query(MESSAGES)
        self.assertTrue(100 < matched < 2000, matched)
        self.assertEqual(unmatched, [0, 0])
        self.assertEqual(self.query("SELECT sum(messages) FROM rank_pair"), [(2000,)])
        self.assertEqual(self.query("SELECT raw_bytes <= max_bytes FROM trace_row"), [(1,)])
        self.assertIn("--max-size", messages(self.report(), "not_measured"))

    def test_a_window_holds_only_its_own_calls(self):
        script = "import time\nfor _ in range(60): time.sleep(0.01)"
        window = ["--start-after", "0.2", "--stop-after", "0.45"]
        self.trace("/usr/bin/python3", "-Sc", script, flags=window)
        ((_, _, to_s, cut_by, end_s),) = self.query(MAIN_THREADS)
        self.assertEqual(cut_by, "window")
        self.assertTrue(0.44 < to_s < end_s, (to_s, end_s))
        starts_s = [e["enter_ns"] / 1e9 for e in self.events(0) if e["type"] == CALL]
        self.assertTrue(all(0.19 < start_s < 0.46 for start_s in starts_s), starts_s)


if __name__ == "__main__":
    unittest.main()
