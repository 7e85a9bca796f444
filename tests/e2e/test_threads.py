"""Cores, bindings, locks and OpenMP in the report, and the advice on them."""

import os
import unittest

from harness import AssayTest, messages
from made_run import make_run
from made_threads_run import ThreadsRun

KINDS = ("oversubscription", "lock_contention", "openmp_imbalance", "serial_section")
SETUP = [("main", 5), ("set_up", 70)]
SWEEP = [("main", 6), ("sweep", 20)]
LOOP = [*SWEEP, ("sweep._omp_fn.0", 23)]
SINGLE = [*SWEEP, ("sweep._omp_fn.0", 26)]
WORK, TALLY = [("work", 40)], [("work", 42)]
SOURCE = {
    20: "#pragma omp parallel",
    21: "  # pragma omp for",
    25: "#pragma omp single",
    27: "// #pragma omp for",
}


class Made(AssayTest):
    def read(self, run):
        run.write(self.folder / "run.assay")
        return self.report()

    def advice(self, run):
        return [row for row in self.read(run)["findings"] if row["kind"] in KINDS]

    def assert_advice(self, run, kind, gain_s, *words, is_bound=False, line=None):
        (found,) = self.advice(run)
        self.assertEqual((found["kind"], found["gain_is_bound"]), (kind, is_bound), found)
        self.assertAlmostEqual(found["gain_s"], gain_s, places=4)
        for part in words:
            self.assertIn(part, found["message"])
        lines = [frame["line"] for frame in found.get("stack", []) if frame["line"]]
        self.assertEqual(lines[:1], [line] if line else [])
        return found


def crowd(run, count, ranks=1, **options):
    for number in range(count):
        run.thread(number % ranks, **options)
    return run


class Cores(Made):
    def test_ranks_bound_to_one_cpu(self):
        run = crowd(ThreadsRun(), 2, ranks=2, bound="1", ran_on=[1], compute=5, cpu_wait=5)
        run.thread(2, bound="2", ran_on=[2], compute=5, mpi=5)
        words = "Ranks 0-1 were bound to CPU 1 of node1, while 2 other CPUs went unused"
        found = self.assert_advice(run, "oversubscription", 5, words, "--bind-to core")
        self.assertEqual(found["ranks"], "0-1")
        self.assertEqual(
            self.report()["threads"]["shared_cores"],
            [{"host": "node1", "cpus": "1", "ranks": "0-1", "thread_count": 2, "is_bound": True}],
        )

    def test_a_team_on_one_cpu_waits_for_it_within_its_barriers(self):
        run = crowd(ThreadsRun(), 4, bound="0", uses_mpi=True, compute=2.5, sync=7.5)
        run.region(SWEEP, [], [[1, 2, 3, 4]], wall_s=10)
        words = "The 4 threads of rank 0 were confined to CPU 0", "slot:PE=4"
        self.assert_advice(run, "oversubscription", 7.5, *words)

    def test_plain_threads_that_take_turns_on_one_cpu_give_a_bound(self):
        run = ThreadsRun()
        run.thread(bound="0", sync=10)
        crowd(run, 2, bound="0", compute=5, sync=5)
        self.assert_advice(run, "oversubscription", 5, "2 threads were confined", is_bound=True)

    def test_ranks_that_poll_on_one_cpu_lose_all_their_turns(self):
        run = crowd(ThreadsRun(), 2, ranks=2, bound="0", switches=1500, compute=1, mpi=9)
        self.assert_advice(run, "oversubscription", 9, "Ranks 0-1 were bound to CPU 0")

    def test_a_wider_binding_gains_only_the_cpus_that_there_are(self):
        run = crowd(ThreadsRun(cores=2), 4, bound="0", compute=2.5, cpu_wait=7.5)
        self.assert_advice(run, "oversubscription", 5, "4 threads were confined", "taskset")

    def test_more_threads_than_cpus(self):
        run = crowd(ThreadsRun(), 8, ranks=2, ran_on=range(4), compute=5, cpu_wait=5)
        words = "ran 8 busy threads on 4 CPUs", "2 threads a rank"
        self.assert_advice(run, "oversubscription", 5, *words)

    def test_a_main_thread_that_only_prepares_needs_no_core(self):
        run = ThreadsRun(cores=2)
        run.thread(compute=5, sync=5)
        crowd(run, 2, ran_on=[0, 1], compute=4, cpu_wait=1)
        self.assertEqual(self.advice(run), [])

    def test_a_quota(self):
        run = crowd(ThreadsRun(), 4, ran_on=range(4), compute=2.5, cpu_wait=7.5)
        run.add("host_quota", 1, 1, 0.95)
        words = "quota of 1 CPU stopped the job on node1 in 95%", "Raise the quota to 4 CPUs"
        self.assert_advice(run, "oversubscription", 7.5, *words)

    def test_other_programs_are_a_bound_and_a_little_noise_is_only_noted(self):
        run = crowd(ThreadsRun(busy_share=1), 4, ran_on=range(4), compute=5, cpu_wait=5)
        words = "Other programs kept 2.0 of the 4 CPUs of node1 busy"
        self.assert_advice(run, "oversubscription", 5, words, is_bound=True)
        run = crowd(ThreadsRun(busy_share=1), 4, ran_on=range(4), compute=8, cpu_wait=2)
        self.assertEqual(self.advice(run), [])
        note = messages(self.report(), "not_measured")
        self.assertRegex(note, "Other programs.*no core for 20%.*may not be true.*--exclusive")

    def test_ranks_that_lose_their_cores_while_they_poll(self):
        def ranks(busy_share=1, switches=1000, polling=4):
            seconds = {"compute": 1, "mpi": 9, "polling": polling}
            run = ThreadsRun(cores=2, busy_share=busy_share)
            return crowd(run, 2, ranks=2, ran_on=[0, 1], switches=switches, **seconds)

        words = "Other programs kept 1.0", "no core for 56% of their time in MPI"
        self.assert_advice(ranks(), "oversubscription", 9, *words, is_bound=True)
        for blocked_or_running in (ranks(busy_share=0.5), ranks(switches=9), ranks(polling=9)):
            self.assertEqual(self.advice(blocked_or_running), [])
            self.assertNotIn("may not be true", messages(self.report(), "not_measured"))

    def on_siblings(self, cores, cpus):
        run = ThreadsRun(cores, siblings=2)
        for cpu in cpus:
            run.thread(bound=str(cpu), ran_on=[cpu], compute=10, switches=3)
        return run

    def test_siblings_share_a_core_while_others_idle(self):
        words = "one physical core (CPUs 0,4) of node1, while 3 other cores went unused"
        self.assert_advice(self.on_siblings(4, [0, 4]), "oversubscription", 5, words, is_bound=True)
        (node,) = self.report()["threads"]["nodes"]
        counts = {"socket_count": 2, "core_count": 4, "cpu_count": 8, "busy_threads": 2}
        self.assertEqual(
            node, {"host": "node1", **counts, "core_use": 0.25, "involuntary_switches": 6}
        )

    def test_siblings_are_no_fault_where_all_cores_work(self):
        self.assertEqual(self.advice(self.on_siblings(2, range(4))), [])
        self.assertEqual(self.report()["threads"]["nodes"][0]["core_use"], 1)
        self.assertEqual(self.advice(self.on_siblings(4, [0, 1])), [])
        self.assertEqual(self.report()["threads"]["shared_cores"], [])

    def test_an_old_run_file_says_nothing_of_cores_or_regions(self):
        make_run(self.folder / "run.assay")
        report = self.report()
        self.assertNotIn("openmp", report)
        self.assertEqual(report["threads"], {"locks": []})
        self.assertIn("Nothing was measured", self.assay("show", "run.assay", "openmp").stdout)


class Locks(Made):
    def queue(self, waits, cores=4, call="pthread_mutex_lock", count=1000):
        run = ThreadsRun(cores)
        for wait_s in waits:
            thread = run.thread(ran_on=range(cores), compute=10 - wait_s, sync=wait_s)
            run.spend(thread, WORK, 10 - wait_s)
            run.spend(thread, TALLY, wait_s, call, count)
        return run

    def test_a_lock_that_is_held_for_long(self):
        words = "in work (app.c:42)", "20% of their time", "held for long"
        self.assert_advice(self.queue([2, 2]), "lock_contention", 5, *words, is_bound=True, line=42)
        (lock,) = self.report()["threads"]["locks"]
        self.assertEqual((lock["time_s"], lock["count"]), (4, 2000))

    def test_processes_that_run_in_turn_add_up(self):
        run = ThreadsRun()
        run.thread(sync=10)
        for step in range(1, 6):
            life = (2 * step - 2, 2 * step, None, None)
            run.add("process", step, 0, 1, step, "step", *life, "exit", 0, 1, None)
            for thread in 10 * step, 10 * step + 1:
                run.add("thread", thread, step, "worker", 1, 1.6, 0, 0, 0, 0.4, 0, 0, 0, 1.6, 0)
                run.spend(thread, WORK, 1.6)
                run.spend(thread, TALLY, 0.4, "pthread_mutex_lock")
        self.assert_advice(run, "lock_contention", 5, is_bound=True, line=42)

    def test_a_critical_section_that_is_entered_often(self):
        run = self.queue([2, 2], call="omp critical", count=10**7)
        self.assert_advice(run, "lock_contention", 5, "reduction", is_bound=True, line=42)

    def test_time_in_the_locks_own_code_is_told_apart(self):
        run = self.queue([2, 2])
        run.spend(1, [*TALLY, ("pthread_mutex_unlock", None)], 6)
        message = messages(self.read(run), "lock_contention")
        self.assertIn("20% of their time waiting for locks, and 30% taking", message)

    def test_very_many_timed_calls_are_said_to_slow_the_job(self):
        note = messages(self.read(self.queue([2, 2], count=4 * 10**7)), "not_measured")
        self.assertRegex(note, "40,000,000 timed calls.*added 2.00 s, 20% of its time")
        note = messages(self.read(self.queue([2, 2], count=10**7)), "not_measured")
        self.assertNotIn("timed calls", note)

    def test_threads_that_would_wait_for_a_cpu_instead_gain_nothing(self):
        self.assertEqual(self.advice(self.queue([5] * 4, cores=2)), [])

    def test_a_little_waiting_or_a_parked_thread_is_no_contention(self):
        self.assertEqual(self.advice(self.queue([0.3, 0.3])), [])
        self.assertEqual(self.advice(self.queue([0, 9.99])), [])


class OpenMP(Made):
    def team(self, busy, source=SOURCE, opener=SWEEP, waits=(0, 0), body=LOOP, **options):
        """One region, and then serial code for the rest of the time."""
        run, wall_s = ThreadsRun(), options.pop("wall_s", max(busy))
        run.source(source)
        for number, busy_s in enumerate(busy):
            serial_s = 0 if number else 10 - wall_s
            seconds = {"compute": serial_s + busy_s - waits[number], "cpu_wait": waits[number]}
            thread = run.thread(ran_on=[number], sync=wall_s - busy_s, **seconds)
            run.spend(thread, [*opener, body[-1]], busy_s - waits[number])
        run.spend(1, SETUP, 10 - wall_s)
        run.region(opener, [[*opener, body[-1]]], [busy], wall_s, **options)
        return run

    def test_figures_are_summed_over_ranks(self):
        run = crowd(ThreadsRun(), 4, ranks=2, ran_on=range(4), compute=4)
        run.region(SWEEP, [], [[2, 6], [6, 6]], wall_s=8, tasks=5)
        run.add("team_task", 1, 0, run.path(LOOP), 5, 1.5)
        openmp = self.read(run)["openmp"]
        (region,) = openmp["regions"]
        self.assertEqual([frame["function"] for frame in region["stack"]], ["sweep", "main"])
        figures = {"count": 20, "wall_s": 16, "barrier_s": 12, "imbalance_s": 2, "task_count": 10}
        self.assertEqual({key: region[key] for key in figures}, figures)
        self.assertAlmostEqual(region["load_balance"], 10 / 12)
        self.assertEqual((openmp["parallel_s"], openmp["serial_s"]), (8, 2))
        self.assertEqual([(row["count"], row["busy_s"]) for row in openmp["tasks"]], [(5, 1.5)])
        shown = self.assay("show", "run.assay", "openmp", "--ranks", "0").stdout
        self.assertRegex(shown, r"sweep \(app.c:20\) +10 +8.00 s +66.7% +50.0%")
        refusal = self.assay("show", "run.assay", "openmp", "--to", "1", status=None)
        self.assertIn("for the whole run", refusal.stderr)

    def test_uneven_threads(self):
        words = "sweep (app.c:20)", "Thread 1 is busy for 10.0 s", "dynamic) on the loop at line 21"
        self.assert_advice(self.team([4, 10]), "openmp_imbalance", 3, *words, line=20)

    def test_a_region_is_placed_at_its_directive(self):
        source = {17: "  !$OMP PARALLEL DO SCHEDULE(DYNAMIC, 500)", 18: "  !$omp& private(i)"}
        run = self.team([4, 10], source)
        self.assert_advice(run, "openmp_imbalance", 3, "app.c:17", "smaller chunks", line=17)
        self.assertIn(source[17].strip(), self.assay("report", "run.assay").stdout)

    def test_the_body_places_a_region_that_was_opened_from_a_stray_line(self):
        run = self.team([4, 10], {**SOURCE, 3: SOURCE[20]}, [("main", 6), ("sweep", 4)])
        self.assert_advice(run, "openmp_imbalance", 3, "sweep (app.c:20)", line=20)

    def test_threads_that_take_turns_at_being_last(self):
        run = self.team([7, 7], wall_s=10, imbalance_s=3)
        self.assert_advice(run, "openmp_imbalance", 3, "take turns", line=20)

    def test_jitter_and_preemption_are_no_imbalance(self):
        self.assertEqual(self.advice(self.team([7, 7], wall_s=10, imbalance_s=3, count=10**6)), [])
        self.assertEqual(self.advice(self.team([9, 9], wall_s=10, imbalance_s=1)), [])
        self.assertEqual(self.advice(self.team([9.3, 9.9], wall_s=10, imbalance_s=0.55)), [])
        self.assertEqual(self.advice(self.team([8, 10], waits=[0, 2.1])), [])

    def test_serial_code_between_regions(self):
        words = "Only one of 2 threads works in set_up (app.c:70)", "4.00 s, 40%"
        self.assert_advice(self.team([6, 6]), "serial_section", 3, *words, is_bound=True, line=70)
        (line,) = self.report()["openmp"]["serial_lines"]
        self.assertEqual(line["time_s"], 4)

    def test_compute_without_samples_is_not_known_to_be_serial(self):
        run = self.team([6, 6])
        run.spend(1, [("[not sampled]", 0)], 5, count=0)
        self.assertEqual([row["time_s"] for row in self.read(run)["openmp"]["serial_lines"]], [4])

    def test_a_recurrence_is_not_to_be_made_parallel(self):
        for dependence, words in ("none", "OpenMP parallel loop"), ("recurrence", "the one before"):
            run = self.team([6, 6])
            run.add("compilation", 1, 1, None)
            counts = (1, 8, 2, 0, 0, 64, 8, 1, 1)
            run.add("machine_loop", 1, 1, 4096, None, *counts, None, 0, dependence, 0, 1, 0, 0)
            run.add("instruction_cost", 1, run.path(SETUP), 1, 1, run.path(SETUP), 4, 3, 0, 1, 0, 0)
            self.assert_advice(run, "serial_section", 3, words, is_bound=True, line=70)

    def test_a_single_block_is_serial_and_no_imbalance(self):
        run = self.team([10, 0], body=SINGLE)
        words = "in sweep (app.c:26)", "nowait"
        self.assert_advice(run, "serial_section", 7.5, *words, is_bound=True, line=26)
        run = self.team([10, 0], body=[(".omp_outlined.", 26)])
        self.assert_advice(run, "serial_section", 7.5, *words, is_bound=True, line=26)

    def test_without_lines_the_function_is_named_and_not_its_caller(self):
        opener = [("main", 0), ("sweep", 0)]
        run = self.team([4, 10], opener=opener, body=[("sweep._omp_fn.0", 0)])
        self.assert_advice(run, "openmp_imbalance", 3, "region in sweep have")

    def test_a_serial_loop_is_shared_before_it_is_vectorised(self):
        for work_s, kinds in ([6, 6], ["serial_section"]), ([6], ["scalar_loop"]):
            run = self.team(work_s)
            path, body = run.path(SETUP), (1, 8, 0, 0, 0, 64, 8, 1, 1, "exp", 0, "none", 0, 1, 0, 0)
            run.add("compilation", 1, 1, None)
            run.add("machine_loop", 1, 1, 4096, None, *body)
            run.add("instruction_cost", 1, path, 1, 1, path, 4, 4, 0, 0, 0, 0)
            found = [row["kind"] for row in self.read(run)["findings"] if "gain_s" in row]
            self.assertEqual(found, kinds)

    def test_one_thread_has_no_serial_section(self):
        self.assertEqual(self.advice(self.team([2])), [])


class PlainThreads(Made):
    def pool(self, stack, main_s, workers):
        run = ThreadsRun()
        run.spend(run.thread(compute=main_s, sync=10 - main_s), stack, main_s)
        for number, work_s in enumerate(workers):
            run.spend(run.thread(ran_on=[number + 1], compute=work_s), WORK, work_s)
        return run

    def test_the_main_thread_works_before_its_workers(self):
        run = self.pool(SETUP, 4, [6, 6])
        self.assert_advice(run, "serial_section", 3, "one of 2 threads", is_bound=True, line=70)

    def test_the_timeline_shows_serial_use_of_the_workers_routine(self):
        run = self.pool(WORK, 4, [6, 6])
        run.add("rank_bin", 0, 0, 4e6, *[0] * 7, 4e6, None, *[0] * 5)
        self.assert_advice(run, "serial_section", 3, is_bound=True, line=40)

    def test_work_beside_the_workers_or_like_theirs_is_not_serial(self):
        self.assertEqual(self.advice(self.pool(SETUP, 10, [10, 10])), [])
        self.assertEqual(self.advice(self.pool(WORK, 10, [5, 5])), [])
        self.assertEqual(self.advice(self.pool(SETUP, 4, [6])), [])

    def test_workers_that_take_turns_would_share_no_more(self):
        self.assertEqual(self.advice(self.pool(SETUP, 4, [3, 3])), [])


@unittest.skipIf(len(os.sched_getaffinity(0)) < 2, "needs two CPUs")
class Measured(AssayTest):
    def test_threads_that_bind_themselves_after_the_start(self):
        cpus = [str(cpu) for cpu in sorted(os.sched_getaffinity(0))]
        chosen = [cpus[-1], cpus[0], cpus[-1]]
        self.profile(self.build("threads_bound.c"), *chosen)
        threads = self.report()["threads"]
        workers = [row for row in threads["placements"] if row["role"] == "worker"]
        self.assertEqual([row["allowed_cpus"] for row in workers], chosen)
        self.assertEqual([row["ran_on_cpus"] for row in workers], chosen)
        self.assertGreaterEqual(threads["nodes"][0]["cpu_count"], len(cpus))
        self.assertTrue(threads["shared_cores"][0]["is_bound"])
        self.assertIn("Where threads ran", self.assay("show", "run.assay", "threads").stdout)

    def test_the_try_of_a_lock_is_named_as_the_programs_call(self):
        self.profile(self.build("threads_free_locks.c"))
        names = {name for (name,) in self.query("SELECT name FROM functions")}
        self.assertLessEqual({"pthread_mutex_lock", "pthread_rwlock_wrlock"}, names)
        self.assertEqual([name for name in names if "_try" in name], [])


if __name__ == "__main__":
    unittest.main()
