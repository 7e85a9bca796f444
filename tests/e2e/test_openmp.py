"""How OpenMP is measured, against programs that time themselves."""

# ctest: run alone

import json
import unittest

from harness import PROGRAMS, WORKLOADS, AssayTest, messages

ACTIVITIES = "compute_s + mpi_s + mpi_setup_s + io_s + sync_s + sleep_s + cpu_wait_s + other_s"


class OpenmpTest(AssayTest):
    def run_known(self, program, *arguments, name, **options):
        return json.loads(self.profile(program, *arguments, name=name, **options).stdout)

    def region(self, columns, name):
        (row,) = self.query(f"SELECT {columns} FROM openmp_regions", name=name)
        return row

    def check_turns(self, program):
        busy_s = self.run_known(program, "turns", "tail", name="turns")["busy_s"]
        stack, *figures = self.region("stack, count, thread_count, busy_s, imbalance_s", "turns")
        self.assertTrue(stack.endswith("main;turns"), stack)
        self.assertEqual(figures[:2], [1, 2])
        self.assertAlmostEqual(figures[2], busy_s, delta=0.03)
        self.assertAlmostEqual(figures[3], busy_s / 2, delta=0.02)
        workers = self.query(
            "SELECT stack, function FROM call_paths WHERE thread = 'worker' AND count", name="turns"
        )
        self.assertLessEqual({"work", "omp barrier"}, {function for _, function in workers})
        for worker_stack, _ in workers:
            self.assertTrue(worker_stack.startswith(stack), worker_stack)
            self.assertNotRegex(worker_stack, "GOMP_|__kmp|libg?omp|start_thread")
        ((idle_s, serial_s),) = self.query(
            "SELECT idle_s, serial_s FROM idle_thread, openmp_process", name="turns"
        )
        self.assertGreater(idle_s, 0.03)
        self.assertGreaterEqual(serial_s, 0.1)
        placed = self.query(
            "SELECT DISTINCT name FROM parallel_path JOIN path ON path.id = path"
            " JOIN function ON function.id = function",
            name="turns",
        )
        self.assertIn(("work",), placed)
        self.assertFalse({("serial_tail",), ("turns",), ("main",)} & set(placed))

    def check_locks(self, program, names):
        waited_s = self.run_known(program, "locks", name="locks")["waited_s"]
        self.assertAlmostEqual(self.region("lock_s", "locks")[0], waited_s, delta=0.015)
        locks = self.query("SELECT name FROM operation WHERE kind = 'lock'", name="locks")
        self.assertLessEqual(names, {name for (name,) in locks})

    def check_tasks(self, program):
        busy_s = self.run_known(program, "tasks", name="tasks")["busy_s"]
        tasks = self.query("SELECT count, busy_s FROM openmp_tasks ORDER BY 2 DESC", name="tasks")
        self.assertEqual(sorted(count for count, _ in tasks), [5, 8, 88, 88])
        self.assertAlmostEqual(tasks[0][1], busy_s, delta=0.02)
        activities = {row[1] for row in self.stacks("tasks") if "work" in row[0]}
        self.assertEqual(activities, {"compute"})

    def check_deep(self, program):
        self.run_known(program, "deep", name="deep")
        self.assertEqual(self.region("task_count", "deep"), (600,))
        self.assertIn("nested deeper", messages(self.report("deep"), "not_measured"))

    def check_league(self, program):
        self.run_known(program, "league", name="league")
        counts = self.query(
            "SELECT sum(count), count(outer_region) FROM team"
            " JOIN parallel_region ON parallel_region.id = region",
            name="league",
        )
        self.assertEqual(counts, [(6, 0)])

    def check_nested(self, program):
        self.run_known(program, "nested", name="nested")
        rows = self.query("SELECT count FROM openmp_regions ORDER BY region", name="nested")
        self.assertEqual(rows, [(1,), (2,)])
        ((stack, _, count, _),) = [row for row in self.stacks("nested") if "usleep" in row[0]]
        self.assertRegex(";".join(stack), "main;nested;.*;inner;")
        self.assertEqual(count, 4)

    def check_in_call(self, program):
        self.run_known(program, "in_call", name="in_call")
        self.assertEqual(self.region("count", "in_call"), (1,))
        ((working_s,),) = self.query(
            "SELECT compute_s + cpu_wait_s FROM thread WHERE role = 'worker'", name="in_call"
        )
        self.assertGreater(working_s, 0.05)

    def check_stray(self, program):
        self.run_known(program, "stray", name="stray")
        stack, line = self.region("stack, line", "stray")
        self.assertTrue(stack.endswith("main;stray"), stack)
        self.assertIn("// Stray.", (PROGRAMS / "openmp_known.c").read_text().splitlines()[line - 1])

    def check_killed(self, program):
        busy_s = self.run_known(program, "killed", name="killed", status=137)["busy_s"]
        wall_s, imbalance_s = self.region("wall_s, imbalance_s", "killed")
        self.assertGreater(wall_s, busy_s - 0.01)
        self.assertAlmostEqual(imbalance_s, busy_s / 2, delta=0.05)
        (main, worker) = self.query(
            f"SELECT {ACTIVITIES}, end_s - start_s, sync_s FROM thread"
            " JOIN process ON process.id = process ORDER BY role",
            name="killed",
        )
        self.assertTrue(main[1] - 0.05 < main[0] < main[1] + 1e-6, main)
        self.assertLessEqual(worker[0], worker[1])
        self.assertGreater(worker[2], busy_s / 2)

    def check_all(self, compiler):
        program = self.build("openmp_known.c", "-fopenmp", compiler=compiler)
        self.check_turns(program)
        self.check_locks(program, {"omp critical", "omp_set_lock"})
        self.check_tasks(program)
        self.check_deep(program)
        self.check_league(program)
        self.check_nested(program)
        self.check_in_call(program)
        self.check_stray(program)
        self.check_killed(program)

        program = self.build(WORKLOADS / "known_imbalance.c", "-fopenmp", compiler=compiler)
        settings = {"OMP_NUM_THREADS": "2", "OMP_SCHEDULE": "static"}
        own = self.run_known(program, name="run", env=settings)
        count, balance = self.region("count, load_balance", "run")
        self.assertEqual(count, 10)
        self.assertAlmostEqual(balance / own["load_balance"], 1, delta=0.05)

    def gccs_object(self):
        return self.build("openmp_known.c", "-fopenmp", "-c", compiler="gcc", output="gcc.o")

    def test_libgomp(self):
        self.check_all("gcc")

    def test_llvm(self):
        self.check_all("clang")

    def test_gccs_code_on_llvms_runtime_counts_once(self):
        self.call("clang", "-fopenmp", self.gccs_object(), "-o", "mixed")
        self.check_turns("./mixed")
        self.check_tasks("./mixed")

    def test_a_static_runtime_is_said_to_be_unmeasured(self):
        self.call("gcc", self.gccs_object(), "-l:libgomp.a", "-pthread", "-ldl", "-o", "static")
        self.run_known("./static", "turns", name="run")
        report = self.report()
        self.assertIn("OpenMP runtime is linked statically", messages(report, "not_measured"))
        self.assertNotIn("openmp", report)

    def test_fortran(self):
        self.check_locks(self.build("openmp_locks.f90", "-fopenmp"), {"omp_set_lock"})

    def test_the_users_tool_comes_first(self):
        program = self.build("openmp_known.c", "-fopenmp", compiler="clang")
        tool = self.build("openmp_tool.c", "-shared", "-fPIC", compiler="clang", output="tool.so")
        for name, value in [
            ("OMP_TOOL_LIBRARIES", tool),
            ("LD_PRELOAD", f"$LD_PRELOAD:{tool}"),
            ("OMP_TOOL", "disabled"),
        ]:
            with self.subTest(name):
                done = self.profile("sh", "-c", f"{name}={value} exec {program} nested", name=name)
                self.assertEqual("the tool saw 3" in done.stdout, name != "OMP_TOOL")
                self.assertIn("OMPT", messages(self.report(name), "not_measured"))
                self.assertEqual(self.query("SELECT * FROM openmp_regions", name=name), [])


if __name__ == "__main__":
    unittest.main()
