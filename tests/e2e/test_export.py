"""assay export: otf2-print and Python's json must find in an export what the run file holds."""

import gzip
import json
import resource
import unittest
from collections import Counter, defaultdict

from harness import ASSAY, TESTS, WORKLOADS, AssayTest, mpirun


class ExportTest(AssayTest):
    def trace(self):
        program = self.build("exported.c", "-fopenmp", mpi="openmpi")
        self.assay("trace", "-o", "run", "--", *mpirun("openmpi", 3), program)

    def export(self, form, path, *flags, **options):
        return self.assay("export", "run", "--format", form, "-o", path, *flags, **options)

    def read_otf2(self, anchor):
        """Counts the kinds of event, after checking that regions nest and messages pair up."""
        done = self.call("otf2-print", "-Werror", anchor)
        self.assertEqual(done.stderr, "")
        self.assertNotIn("INVALID", done.stdout)
        kinds, stacks = Counter(), defaultdict(list)
        for line in done.stdout.splitlines():
            kind, location, _, rest = [*line.split(None, 3), "", "", "", ""][:4]
            kinds[kind] += 1
            if kind == "ENTER":
                stacks[location].append(rest)
            elif kind == "LEAVE":
                self.assertEqual(stacks[location].pop(), rest)
        self.assertFalse(any(stacks.values()))
        kinds["messages"] = kinds["MPI_SEND"] + kinds["MPI_ISEND"]
        self.assertEqual(kinds["messages"], kinds["MPI_RECV"] + kinds["MPI_IRECV"])
        return kinds

    def read_flows(self, text):
        """Counts the flows, after checking that slices nest and each flow joins two calls."""
        now, stacks, calls, ends = Counter(), defaultdict(list), {}, {"s": {}, "f": {}}
        for event in json.loads(text)["traceEvents"]:
            phase, thread, at = event["ph"], event["tid"], round(event["ts"] * 1000)
            if phase in "BEX":
                self.assertGreaterEqual(at, now[thread])
                now[thread] = at + round(event.get("dur", 0) * 1000)
            if phase == "B":
                stacks[thread].append(event["name"])
            elif phase == "E":
                self.assertEqual(stacks[thread].pop(), event["name"])
            elif phase == "X":
                calls[thread] = at
            elif phase in ends:
                self.assertTrue(calls[thread] <= at <= now[thread])
                self.assertNotIn(event["id"], ends[phase])
                ends[phase][event["id"]] = at
        self.assertFalse(any(stacks.values()))
        self.assertEqual(ends["s"].keys(), ends["f"].keys())
        self.assertTrue(all(at <= ends["f"][flow] for flow, at in ends["s"].items()))
        return len(ends["s"])

    def check_the_whole(self):
        self.assertEqual(self.query("SELECT matched_messages FROM trace_total"), [(60,)])
        self.assertIn("out/traces.otf2", self.export("otf2", "out").stderr)
        kinds = self.read_otf2("out/traces.otf2")
        self.assertEqual(kinds["messages"], 60)
        self.assertEqual(kinds["MPI_REQUEST_CANCELLED"], 3)
        self.assertEqual(kinds["NON_BLOCKING_COLLECTIVE_COMPLETE"], 3)
        self.assertEqual((kinds["THREAD_FORK"], kinds["THREAD_TEAM_END"]), (3, 6))
        self.export("perfetto", "out.json.gz")
        text = gzip.decompress((self.folder / "out.json.gz").read_bytes()).decode()
        self.assertEqual(self.read_flows(text), 60)

    def check_parts(self):
        sends = [
            event["ts"]
            for event in json.loads(self.export("perfetto", "-").stdout)["traceEvents"]
            if event["ph"] == "s"
        ]
        middle = f"{sorted(sends)[30] / 1e6:.9f}"
        for flags in ("--ranks", "1-2"), ("--from", middle), ("--to", middle):
            self.export("otf2", "part.otf2", *flags)
            messages = self.read_otf2("part.otf2")["messages"]
            self.assertIn(messages, [20] if "--ranks" in flags else range(25, 33))
            self.assertEqual(self.read_flows(self.export("perfetto", "-", *flags).stdout), messages)

    def check_that_nothing_is_lost(self):
        def limit_files():
            resource.setrlimit(resource.RLIMIT_FSIZE, (500, 500))

        (self.folder / "mine").mkdir()
        (self.folder / "mine/0.evt").write_text("mine")
        before = {path: path.is_file() and path.read_bytes() for path in self.folder.rglob("*")}
        self.assertIn("earlier export", self.export("otf2", "mine.otf2", status=125).stderr)
        self.assertIn("the run itself", self.export("perfetto", "run.assay", status=125).stderr)
        for form, path in ("otf2", "out"), ("otf2", "new"), ("perfetto", "out.json.gz"):
            # After a failed write libotf2 is abandoned, with its memory.
            env = {"ASAN_OPTIONS": "detect_leaks=0"} if form == "otf2" else {}
            failed = self.export(form, path, status=125, preexec_fn=limit_files, env=env)
            self.assertIn("cannot write", failed.stderr)
        after = {path: path.is_file() and path.read_bytes() for path in self.folder.rglob("*")}
        self.assertEqual(before, after)

    def test_a_trace(self):
        self.trace()
        for check in self.check_the_whole, self.check_parts, self.check_that_nothing_is_lost:
            with self.subTest(check.__name__):
                check()

    def test_a_trace_that_ran_out_of_room(self):
        program = self.build(WORKLOADS / "pingpong.c", mpi="openmpi")
        self.assay("trace", "-o", "run", "--max-size=64K", *mpirun("openmpi", 2), program, 5000)
        self.assertIn("begin to be missing", self.export("otf2", "out").stderr)
        kinds = self.read_otf2("out/traces.otf2")
        self.assertGreater(kinds["MEASUREMENT_ON_OFF"], 0)
        self.assertGreater(kinds["messages"], 0)
        self.assertEqual(self.read_flows(self.export("perfetto", "-").stdout), kinds["messages"])

    def test_a_log_is_added_to_and_a_private_file_stays_so(self):
        export = ASSAY, "export", TESTS / "samples/version-1.assay", "--format=folded", "-o"
        self.call("sh", "-c", '(echo a; "$@"; echo z) > log', "sh", *export, "/dev/stdout")
        (self.folder / "private").touch(0o600)
        self.call(*export, "private")
        self.assertEqual((self.folder / "private").stat().st_mode & 0o777, 0o600)
        stacks = (self.folder / "private").read_text()
        self.assertEqual((self.folder / "log").read_text(), f"a\n{stacks}z\n")

    def test_refusals(self):
        self.profile("true")
        self.assertIn("`assay trace`", self.export("otf2", "out", status=125).stderr)
        self.assertIn("otf2, perfetto", self.export("paje", "out", status=125).stderr)
        self.assertFalse((self.folder / "out").exists())


if __name__ == "__main__":
    unittest.main()
