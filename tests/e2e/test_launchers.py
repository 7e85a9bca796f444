"""Both forms of the command give one result for one job, under each launcher."""

import os
import unittest

from harness import ASSAY, MPIS, messages, mpirun, named
from jobs import PROFILE, JobTest, both_forms


class Launchers(JobTest):
    def script(self, name, text):
        path = self.folder / name
        path.write_text(f"#!/bin/sh\n{text}\n")
        path.chmod(0o755)
        return path

    def ranks_by_run(self):
        """The ranks that were recorded in each result, which must all be finished ones."""
        names = self.results()
        runs = [name.removesuffix(".assay") for name in names if name.endswith(".assay")]
        self.assertEqual(len(names), 2 * len(runs), names)
        sql = "SELECT DISTINCT rank FROM process ORDER BY rank"
        return {run: [rank for (rank,) in self.query(sql, name=run)] for run in runs}

    def test_both_forms_give_one_result_and_one_summary(self):
        for mpi in MPIS:
            program = self.build("meet_fate.c", "-DWITH_MPI", mpi=mpi)
            for flags in ((), ["--record-on-node"]):
                for form, command in both_forms(mpi, 2, program, flags=flags).items():
                    with self.subTest(mpi=mpi, form=form, flags=flags):
                        self.clear_results()
                        done = self.call(*command)
                        self.assertTrue((self.folder / "run.html").exists())
                        self.assertEqual(done.stdout, "ready\n")
                        self.assertEqual(done.stderr.count("assay: wrote run.assay"), 1)
                        self.assertEqual(self.ranks_by_run(), {"run": [0, 1]})
                        report = self.assert_work_is_kept(ranks=2)
                        self.assertEqual(report["run"]["exit_status"], 0)
                        self.assertEqual(named(report["mpi"]["calls"], "MPI_Barrier")["count"], 2)

    def test_the_default_name_has_the_program_and_the_ranks(self):
        for mpi in MPIS:
            self.call(ASSAY, "profile", *mpirun(mpi, 3), "true")
            self.call(*mpirun(mpi, 3), ASSAY, "profile", "true")
        runs = self.ranks_by_run()
        self.assertEqual(list(runs.values()), [[0, 1, 2]] * 4)
        for name in runs:
            self.assertRegex(name, r"^true-3p-\d{8}-\d{6}")

    def test_mpmd_and_wrappers_give_one_result(self):
        late = self.script("late", 'sleep 0.$((${PMI_RANK:-$PMIX_RANK} * 3)); "$@"; exit $?')
        for mpi in MPIS:
            for command in (
                [*mpirun(mpi, 1), ASSAY, "profile", "true", ":", "-n", 1, ASSAY, "profile", "pwd"],
                [*mpirun(mpi, 2), late, ASSAY, "profile", "true"],
                [*mpirun(mpi, 2), ASSAY, "profile", late, "true"],
            ):
                with self.subTest(command):
                    self.clear_results()
                    self.assertEqual(self.call(*command).stderr.count("assay: wrote"), 1)
                    self.assertEqual(list(self.ranks_by_run().values()), [[0, 1]])

    def test_programs_in_turn_give_a_result_each(self):
        steps = self.script("steps", f"'{ASSAY}' profile true; '{ASSAY}' profile pwd; exit")
        self.call(*mpirun("mpich", 2), steps)
        self.assertEqual(list(self.ranks_by_run().values()), [[0, 1]] * 2)

    def test_concurrent_jobs_do_not_mix(self):
        for mpi in MPIS:
            with self.subTest(mpi):
                self.clear_results()
                jobs = []
                for _ in range(2):
                    # Open MPI's own session folder cannot be made by two jobs at once.
                    hold = "echo ready; until [ -e go ]; do sleep 0.05; done"
                    jobs.append(self.start(*mpirun(mpi, 2), *PROFILE, "sh", "-c", hold))
                (self.folder / "go").touch()
                self.assertEqual([job.wait() for job in jobs], [0, 0])
                (self.folder / "go").unlink()
                self.assertEqual(self.ranks_by_run(), {"run": [0, 1], "run-2": [0, 1]})

    def test_a_job_repeated_at_once_keeps_each_result(self):
        for mpi in MPIS:
            for _ in range(2):
                self.call(*mpirun(mpi, 4), *PROFILE, "true")
        runs = ("run", "run.1", "run.2", "run.3")
        self.assertEqual(self.ranks_by_run(), {run: [0, 1, 2, 3] for run in runs})

    def test_only_some_ranks_under_assay(self):
        done = self.call(*mpirun("mpich", 1), *PROFILE, "true", ":", "-n", 1, "true")
        self.assertEqual(done.stderr.count("assay: wrote"), 1)
        self.assertEqual(self.ranks_by_run(), {"run": [0]})
        self.assertRegex(messages(self.report(), "not_measured"), r"[Rr]ank 1\b")

    def slurm_rank(self, rank, *command, step=0, prefix=()):
        """Starts one of two ranks, with the variables that srun gives it."""
        variables = (
            f"SLURM_JOB_ID={os.getpid()} SLURM_STEP_ID={step} SLURM_STEP_NUM_TASKS=2"
            f" SLURM_PROCID={rank} PMI_RANK={rank} PMI_SIZE=2"
        )
        return self.start(*prefix, "env", *variables.split(), *PROFILE, *command, ready=False)

    def test_slurms_variables_tell_steps_apart(self):
        ranks = [self.slurm_rank(rank, "true", step=step) for rank in (0, 1) for step in (0, 1)]
        self.assertEqual([rank.wait() for rank in ranks], [0] * 4)
        self.assertEqual(list(self.ranks_by_run().values()), [[0, 1]] * 2)

    def test_the_first_rank_to_fail_gives_the_status_and_is_not_held_up(self):
        slow = self.slurm_rank(
            0, "sh", "-c", "echo ready; until [ -e go ]; do sleep 0.05; done; exit 4"
        )
        self.assertEqual(slow.stdout.readline(), "ready\n")
        quick = self.slurm_rank(1, "sh", "-c", "exit 3")
        self.assertEqual((quick.communicate(), quick.returncode), (("", ""), 3))
        (self.folder / "go").touch()
        self.assertEqual(slow.wait(), 4)
        self.assertEqual(self.report()["run"]["exit_status"], 3)

    def test_nodes_meet_through_the_folder(self):
        if self.call("unshare", "-u", "true", status=None).returncode:
            self.skipTest("this user may not make a namespace for host names")
        as_node = self.script("node", 'hostname "$1"; shift; exec "$@"')
        ranks = [
            self.slurm_rank(
                rank, "--record-on-node", "sleep", rank / 2, prefix=["unshare", "-u", as_node, host]
            )
            for rank, host in enumerate(["north", "south"])
        ]
        self.assertEqual("".join(rank.communicate()[1] for rank in ranks).count("assay: wrote"), 1)
        self.assertEqual(self.ranks_by_run(), {"run": [0, 1]})
        self.assertEqual(
            self.query("SELECT name FROM host ORDER BY name"), [("north",), ("south",)]
        )


if __name__ == "__main__":
    unittest.main()
