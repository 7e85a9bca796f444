"""Waits of threads in a trace, against a program that times itself."""

# ctest: run alone

import json
import unittest

from harness import AssayTest, mpirun

# Threads that spin would keep the others from the cores.
PASSIVE = {"OMP_WAIT_POLICY": "passive"}
LOCKS = {
    "omp critical": 2,
    "omp_set_lock": 1,
    "omp_set_nest_lock": 1,
    "pthread_mutex_lock": 1,
    "pthread_rwlock_wrlock": 1,
    "pthread_spin_lock": 1,
}


class ThreadsTest(AssayTest):
    def trace(self, *command, name, **options):
        return self.assay("trace", "-o", name, "--", *command, env=PASSIVE, **options).stdout

    def figure(self, sql, *values, name):
        return self.query(sql, *values, name=name)[0][0]

    def check_waits(self, program, mode, pattern, launcher=(), **options):
        waited_s = float(self.trace(*launcher, program, mode, name=mode, **options))
        found_s = self.figure(
            "SELECT total(time_s) FROM wait WHERE pattern = ?", pattern, name=mode
        )
        self.assertGreater(waited_s, 0.02)
        self.assertAlmostEqual(found_s, waited_s, delta=0.1 * waited_s + 0.005, msg=mode)

    def check_cause(self, mode, pattern):
        """Most of the waiting is blamed on slow_step. Threads that get no core cause the rest."""
        share = self.figure(
            "WITH RECURSIVE slow(id) AS ("
            "  SELECT path.id FROM path JOIN function ON function.id = function"
            "  WHERE name = 'slow_step'"
            "  UNION SELECT path.id FROM path JOIN slow ON slow.id = parent)"
            " SELECT total(time_s * (cause_path IN slow)) / total(time_s) FROM wait_cause"
            " WHERE pattern = ?",
            pattern,
            name=mode,
        )
        self.assertGreater(share, 0.5, mode)

    def check_profile_agrees(self, mode):
        """Each thread's waits lie on a path of its profile, and make up most of its time there."""
        rows = self.query(
            "SELECT total(time_s), (SELECT total(time_s) FROM cost"
            "  WHERE cost.thread = wait.thread AND cost.path = wait.path)"
            " FROM wait WHERE pattern = 'openmp_barrier' GROUP BY thread, path",
            name=mode,
        )
        for waited_s, barrier_s in rows:
            self.assertAlmostEqual(waited_s, barrier_s, delta=0.015)

    def check_locks(self, program):
        self.check_waits(program, "locks", "lock")
        self.check_cause("locks", "lock")
        counts = self.query(
            "SELECT name, sum(count) FROM wait JOIN path ON path.id = path"
            " JOIN function ON function.id = function"
            " WHERE pattern = 'lock' AND time_s > 0.005 GROUP BY 1",
            name="locks",
        )
        self.assertEqual(dict(counts), LOCKS)
        self.trace(program, "free_locks", name="free")
        self.assertLess(self.figure("SELECT call_count FROM trace_total", name="free"), 1000)

    def check_compiler(self, compiler):
        program = self.build("threads_waiting.c", "-fopenmp", compiler=compiler)
        for mode in ("ends", "barriers", "nested", "tasks"):
            with self.subTest(mode):
                self.check_waits(program, mode, "openmp_barrier")
                self.check_cause(mode, "openmp_barrier")
        self.check_profile_agrees("barriers")
        self.check_locks(program)
        return program

    def test_gcc(self):
        program = self.check_compiler("gcc")
        self.check_waits(program, "pthreads", "wait_at_barrier")
        self.check_cause("pthreads", "wait_at_barrier")
        self.check_waits(program, "killed", "openmp_barrier", status=None)

    def test_clang(self):
        self.check_compiler("clang")

    def test_a_lock_in_fortran(self):
        program = self.build("openmp_locks.f90", "-fopenmp")
        waited_s = json.loads(self.trace(program, name="run"))["waited_s"]
        found_s = self.figure(
            "SELECT total(time_s) FROM wait_cause WHERE pattern = 'lock' AND cause_rank = 0",
            name="run",
        )
        self.assertAlmostEqual(found_s, waited_s, delta=0.01)

    def test_a_slow_worker_makes_another_rank_wait(self):
        program = self.build("threads_waiting.c", "-fopenmp", "-DWITH_MPI", mpi="mpich")
        self.check_waits(program, "hybrid", "late_sender", launcher=mpirun("mpich", 2))
        self.check_cause("hybrid", "late_sender")


if __name__ == "__main__":
    unittest.main()
