// Ranks, main threads, and how the job ended.
#include "support/records.h"

#include <signal.h>

#define ROLES                                                                               \
    "SELECT rank, program, role FROM thread JOIN process ON process.id = process ORDER BY " \
    "thread.id"

// Gives the process an idle main lane, and writes it.
static void finish(struct draft *draft, enum raw_ending ending, int code, double end_s)
{
    draft_lane(draft, RAW_ROLE_MAIN, (struct raw_totals){.at_ns = draft->process->start_ns});
    if (ending != RAW_ENDING_NONE)
        draft_ending(draft, ending, code, end_s);
    if (ending == RAW_ENDING_EXIT && !code && draft->process->mpi_started_ns)
        draft->process->mpi_ending_ns = AT(end_s);
    AUTO_FREE char *file = string_format("%d.raw", draft->process->pid);
    draft_write(draft, file);
}

static void write_process(struct draft draft, enum raw_ending ending, double end_s)
{
    finish(&draft, ending, 0, end_s);
}

static struct draft forked(struct draft draft)
{
    draft.process->is_fork = true;
    return draft;
}

static struct draft launched(struct draft draft, int rank, int size)
{
    draft.process->launcher = 0;
    draft.process->launcher_rank = rank;
    draft.process->launcher_size = size;
    return draft;
}

static struct store *ended(int wait_status, int signal)
{
    write_job((struct raw_job){0}, NULL);
    write_outcome(10, wait_status, signal);
    return merged((struct merge_options){0});
}

TEST(without_mpi_the_topmost_process_is_main_in_all_its_images)
{
    write_process(draft_process("env", 10, ASSAY_PID, 0), RAW_ENDING_EXEC, 1);
    write_process(draft_process("sh", 10, ASSAY_PID, 1), RAW_ENDING_EXIT, 9);
    write_process(forked(draft_process("sh", 11, 10, 2)), RAW_ENDING_EXEC, 3);
    write_process(draft_process("app", 11, 10, 3), RAW_ENDING_EXIT, 8);
    write_process(draft_process("orphan", 12, 7, 4), RAW_ENDING_EXIT, 5);
    AUTO_STORE struct store *run = ended(0, 0);
    assert_rows(run, ROLES, "0 env main; 0 sh main; 0 sh worker; 0 app worker; 0 orphan worker");
    assert_no_note(run);
}

TEST(with_mpi_the_image_that_started_it_is_main)
{
    write_process(draft_process("job.sh", 10, ASSAY_PID, 0), RAW_ENDING_EXIT, 10);
    write_process(draft_process("numactl", 100, 99, 1), RAW_ENDING_EXEC, 2);
    write_process(draft_rank(0, 2, 2), RAW_ENDING_EXIT, 9);
    write_process(draft_process("gzip", 200, 100, 3), RAW_ENDING_EXIT, 4);
    write_process(launched(draft_process("wrap.sh", 98, 97, 1), 1, 2), RAW_ENDING_EXIT, 9);
    write_process(draft_rank(1, 2, 2), RAW_ENDING_EXIT, 9);
    AUTO_STORE struct store *run = ended(0, 0);
    assert_rows(run, ROLES,
                "0 numactl worker; 0 app main; 0 gzip worker; 1 wrap.sh worker; 1 app main");
    assert_no_note(run);
}

TEST(a_rank_has_one_main_thread_at_a_time)
{
    write_process(draft_rank(0, 1, 0), RAW_ENDING_EXIT, 4);
    struct draft spawned = draft_rank(0, 1, 1);
    spawned.process->pid = 300;
    write_process(spawned, RAW_ENDING_EXIT, 3);
    write_process(draft_rank(0, 1, 5), RAW_ENDING_EXIT, 9);
    AUTO_STORE struct store *run = ended(0, 0);
    assert_rows(run, ROLES, "0 app main; 0 app worker; 0 app main");
    assert_only_note(run, "not_measured 0 Several job steps%same rank numbers%");
}

TEST(busy_processes_outside_the_ranks_are_told_of)
{
    struct draft mesher = draft_process("mesher", 10, ASSAY_PID, 0);
    draft_lane(&mesher, RAW_ROLE_WORKER, (struct raw_totals){.at_ns = AT(3), .cpu_ns = NS(3)});
    write_process(mesher, RAW_ENDING_EXIT, 3);
    write_process(draft_rank(0, 1, 4), RAW_ENDING_EXIT, 9);
    AUTO_STORE struct store *run = ended(0, 0);
    assert_only_note(run, "not_measured  %chiefly mesher, used 3.00 s%");
}

TEST(ranks_without_a_record_are_named)
{
    write_process(draft_rank(1, 5, 0), RAW_ENDING_EXIT, 9);
    AUTO_STORE struct store *run = ended(0, 0);
    assert_rows(run, "SELECT rank_count FROM run_row", "5");
    assert_only_note(run, "not_measured 0,2-4 There is no record of ranks 0,2-4%");
}

TEST(ranks_that_never_start_mpi_are_told_of)
{
    for (int rank = 0; rank < 2; rank++)
        write_process(launched(draft_process("app", 10 + rank, 9, 0), rank, 2), RAW_ENDING_EXIT, 9);
    AUTO_STORE struct store *run = ended(0, 0);
    assert_only_note(run, "not_measured  No rank was seen to start MPI%counts as compute%");
}

TEST(calls_without_bytes_are_summed_over_ranks)
{
    for (int rank = 0; rank < 2; rank++) {
        struct draft app = draft_rank(rank, 2, 0);
        app.process->mpi_uncounted_calls = 3 + rank;
        write_process(app, RAW_ENDING_EXIT, 9);
    }
    AUTO_STORE struct store *run = ended(0, 0);
    assert_only_note(run, "not_measured  The bytes of 7 MPI calls are not counted%");
}

TEST(what_many_ranks_lack_is_one_note)
{
    for (int rank = 0; rank < 3; rank++) {
        struct draft app = draft_rank(rank, 3, 0);
        app.process->mpi = RAW_MPI_UNKNOWN;
        write_process(app, RAW_ENDING_EXIT, 9);
    }
    AUTO_STORE struct store *run = ended(0, 0);
    assert_only_note(run, "not_measured 0-2 On ranks 0-2, the MPI library is an unknown one%");
}

TEST(each_thing_that_the_runtime_could_not_do_is_told_of)
{
    struct draft app = draft_process("app", 10, ASSAY_PID, 0);
    app.process->stdio_measured = false;
    app.process->sampler = RAW_SAMPLER_NONE;
    app.process->lost_threads = 1;
    draft_lane(&app, RAW_ROLE_WORKER, (struct raw_totals){.at_ns = AT(1)})->lost_samples = 9;
    write_process(app, RAW_ENDING_EXIT, 1);
    AUTO_STORE struct store *run = ended(0, 0);
    assert_rows(run, "SELECT substr(message, 1, 16) FROM note",
                "Reads and writes; No timer could b; Some threads cou; 9 of 9 samples w");
    assert_rows(run, "SELECT rate_hz IS NULL, lost_count FROM run_row", "1 9");
}

TEST(an_exec_that_left_no_record_is_told_of_unless_it_is_a_launcher)
{
    static const char *const programs[] = {"/opt/static", "/usr/bin/mpirun.openmpi"};
    for (int n = 0; n < 2; n++) {
        struct draft shell = draft_process("sh", 10 + n, ASSAY_PID, n);
        shell.process->exec_path = draft_text(&shell, programs[n]);
        write_process(shell, RAW_ENDING_EXEC, n + 0.5);
    }
    AUTO_STORE struct store *run = ended(0, 0);
    assert_only_note(run, "not_measured 0 The program /opt/static was started but left no%");
}

TEST(a_rate_that_could_not_be_had_is_told_of)
{
    write_process(draft_process("app", 10, ASSAY_PID, 0), RAW_ENDING_EXIT, 1);
    write_job((struct raw_job){.rate_hz = 2000}, NULL);
    AUTO_STORE struct store *run = merged((struct merge_options){0});
    assert_only_note(run, "not_measured  --rate 2000 %at 250 Hz%");
}

// Rank 1 ends at 4 s, and the launcher kills ranks 0 and 2 a second later.
static void write_failure(struct draft agent, enum raw_ending ending, int code, int wait_status)
{
    for (int rank = 0; rank < 3; rank++) {
        struct draft app = draft_rank(rank, 3, 0);
        draft_seen_ending(&agent, &app, rank == 1 ? 4 : 5, rank == 1 ? wait_status : SIGTERM);
        finish(&app, rank == 1 ? ending : RAW_ENDING_NONE, code, 4);
    }
    draft_write(&agent, "agent.raw");
}

static struct store *rank_fails(enum raw_ending ending, int code, int wait_status, int job_status)
{
    write_failure(draft_agent(6), ending, code, wait_status);
    return ended(EXITED(job_status), 0);
}

// Each rank has a copy of assay, and those of ranks 0 and 2 get the launcher's SIGTERM too.
static struct store *rank_fails_under_its_own_assay(enum raw_ending ending, int wait_status)
{
    struct draft agent = draft_agent(6);
    agent.agent->joined_ranks = 3;
    write_failure(agent, ending, 2, wait_status);
    return ended(wait_status, SIGTERM);
}

TEST(a_clean_up_that_reaches_assay_does_not_hide_the_cause)
{
    AUTO_STORE struct store *run = rank_fails_under_its_own_assay(RAW_ENDING_NONE, SIGKILL);
    assert_only_note(run, "killed 1 Rank 1 (app) was killed by SIGKILL%");
}

TEST(a_clean_up_that_reaches_assay_is_no_kill)
{
    AUTO_STORE struct store *run = rank_fails_under_its_own_assay(RAW_ENDING_EXIT, EXITED(2));
    assert_only_note(run, "crash 1 Rank 1 (app) exited with status 2%");
}

TEST(a_crash_names_the_first_rank_only)
{
    AUTO_STORE struct store *run = rank_fails(RAW_ENDING_NONE, 0, SIGSEGV, 139);
    assert_only_note(run, "crash 1 Rank 1 (app) crashed with SIGSEGV%after 4.00 s%");
    assert_rows(run, "SELECT ending, ending_code, end_s FROM process",
                "signal 15 5.0; signal 11 4.0; signal 15 5.0");
}

TEST(the_launchers_status_tells_a_signal_that_no_agent_saw)
{
    AUTO_STORE struct store *run = rank_fails(RAW_ENDING_NONE, 0, RAW_STATUS_UNKNOWN, 136);
    assert_only_note(run, "crash 1 Rank 1 (app) crashed with SIGFPE%");
}

TEST(mpi_abort_is_a_crash)
{
    AUTO_STORE struct store *run = rank_fails(RAW_ENDING_MPI_ABORT, 3, EXITED(3), 3);
    assert_only_note(run, "crash 1 Rank 1 (app) called MPI_Abort with error code 3%");
}

TEST(one_killed_rank_is_named)
{
    AUTO_STORE struct store *run = rank_fails(RAW_ENDING_NONE, 0, SIGKILL, 137);
    assert_only_note(run, "killed 1 Rank 1 (app) was killed by SIGKILL%");
}

TEST(an_exit_before_mpi_finalize_is_a_crash)
{
    AUTO_STORE struct store *run = rank_fails(RAW_ENDING_EXIT, 2, EXITED(2), 2);
    assert_only_note(run, "crash 1 Rank 1 (app) exited with status 2 before MPI_Finalize after 4%");
    assert_rows(run, "SELECT exit_status FROM run_row", "2");
}

TEST(a_child_that_the_program_killed_needs_no_note)
{
    struct draft agent = draft_agent(10), child = forked(draft_process("app", 11, 10, 1));
    draft_seen_ending(&agent, &child, 2, SIGKILL);
    draft_write(&agent, "agent.raw");
    write_process(child, RAW_ENDING_NONE, 0);
    write_process(draft_process("app", 10, ASSAY_PID, 0), RAW_ENDING_EXIT, 9);
    AUTO_STORE struct store *run = ended(0, 0);
    assert_no_note(run);
}

TEST(a_child_that_crashed_does_not_hide_how_the_job_ended)
{
    struct draft agent = draft_agent(10), child = draft_process("plot", 11, 10, 1);
    draft_seen_ending(&agent, &child, 2, SIGSEGV);
    draft_write(&agent, "agent.raw");
    write_process(child, RAW_ENDING_NONE, 0);
    write_process(draft_process("app", 10, ASSAY_PID, 0), RAW_ENDING_NONE, 0);
    AUTO_STORE struct store *run = ended(SIGTERM, 0);
    assert_rows(run, "SELECT kind, substr(message, 1, 37) FROM note",
                "killed The program app was killed by SIGTERM; "
                "crash A child process, plot, crashed with S");
}

TEST(an_interrupt_is_told_of_the_whole_job)
{
    for (int rank = 0; rank < 2; rank++)
        write_process(draft_rank(rank, 2, 0), RAW_ENDING_NONE, 0);
    AUTO_STORE struct store *run = ended(EXITED(1), SIGINT);
    assert_only_note(run, "killed 0-1 The job was interrupted by SIGINT%");
}

TEST(a_job_with_no_outcome_was_killed_unless_it_still_runs)
{
    struct draft agent = draft_agent(7), app = draft_process("app", 10, ASSAY_PID, 0);
    draft_poll(&agent, &app, 1, 100);
    draft_write(&agent, "agent.raw");
    write_process(app, RAW_ENDING_NONE, 0);
    write_job((struct raw_job){0}, NULL);
    AUTO_STORE struct store *killed = merged((struct merge_options){0});
    assert_only_note(killed, "killed 0 The job was killed after 7.00 s%");
    assert_rows(killed, "SELECT exit_status IS NULL, ending, end_s FROM run_row, process",
                "1 unknown 7.0");
    AUTO_STORE struct store *running = merged((struct merge_options){.job_is_running = true});
    assert_only_note(running, "not_measured  The job is still running%");
    assert_rows(running, "SELECT ending FROM process", "running");
}

TEST(a_job_with_no_record_is_an_empty_run)
{
    write_job((struct raw_job){0}, "./app is static.");
    write_outcome(2, 0, 0);
    AUTO_STORE struct store *run = merged((struct merge_options){0});
    assert_only_note(run, "not_measured  ./app is static.");
    assert_rows(run, "SELECT word, wall_s, rank_count, started_at FROM run_row, command_word",
                "./app 2.0 1 2023-11-14T22:13:20Z");
}

TEST(ranks_that_exit_together_need_no_note)
{
    struct draft agent = draft_agent(6);
    for (int rank = 0; rank < 2; rank++) {
        struct draft app = draft_rank(rank, 2, 0);
        draft_seen_ending(&agent, &app, 4 + rank, rank ? SIGTERM : EXITED(3));
        finish(&app, RAW_ENDING_EXIT, 3, 4);
    }
    draft_write(&agent, "agent.raw");
    AUTO_STORE struct store *run = ended(EXITED(3), 0);
    assert_no_note(run);
}

TEST(a_signal_that_the_program_handled_is_a_note)
{
    write_process(draft_rank(0, 1, 0), RAW_ENDING_EXIT, 9);
    AUTO_STORE struct store *run = ended(0, SIGTERM);
    assert_only_note(run, "not_measured  The job got SIGTERM%exited with status 0%");
}

static struct store *run_without_record(const char *command)
{
    write_job_of(command, (struct raw_job){0}, NULL);
    write_outcome(2, 0, 0);
    return merged((struct merge_options){0});
}

TEST(the_command_tells_why_there_is_no_record)
{
    AUTO_STORE struct store *plain = run_without_record("./app");
    assert_only_note(plain, "%No process left a record. A statically linked%");
    AUTO_STORE struct store *launch = run_without_record("time /bin/srun -N2 ./app");
    assert_only_note(launch, "%No process left a record. Check that each node%");
    AUTO_STORE struct store *twice = run_without_record("srun /bin/assay profile ./app");
    assert_only_note(twice, "%No process left a record. The command runs assay again%");
    AUTO_STORE struct store *submission = run_without_record("/bin/sbatch job.sh");
    assert_only_note(submission, "%profile of sbatch%inside the batch script%");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        IN_SCRATCH_FOLDER(without_mpi_the_topmost_process_is_main_in_all_its_images),
        IN_SCRATCH_FOLDER(with_mpi_the_image_that_started_it_is_main),
        IN_SCRATCH_FOLDER(a_rank_has_one_main_thread_at_a_time),
        IN_SCRATCH_FOLDER(busy_processes_outside_the_ranks_are_told_of),
        IN_SCRATCH_FOLDER(ranks_without_a_record_are_named),
        IN_SCRATCH_FOLDER(ranks_that_never_start_mpi_are_told_of),
        IN_SCRATCH_FOLDER(calls_without_bytes_are_summed_over_ranks),
        IN_SCRATCH_FOLDER(what_many_ranks_lack_is_one_note),
        IN_SCRATCH_FOLDER(each_thing_that_the_runtime_could_not_do_is_told_of),
        IN_SCRATCH_FOLDER(an_exec_that_left_no_record_is_told_of_unless_it_is_a_launcher),
        IN_SCRATCH_FOLDER(a_rate_that_could_not_be_had_is_told_of),
        IN_SCRATCH_FOLDER(a_clean_up_that_reaches_assay_does_not_hide_the_cause),
        IN_SCRATCH_FOLDER(a_clean_up_that_reaches_assay_is_no_kill),
        IN_SCRATCH_FOLDER(a_crash_names_the_first_rank_only),
        IN_SCRATCH_FOLDER(the_launchers_status_tells_a_signal_that_no_agent_saw),
        IN_SCRATCH_FOLDER(mpi_abort_is_a_crash),
        IN_SCRATCH_FOLDER(one_killed_rank_is_named),
        IN_SCRATCH_FOLDER(an_exit_before_mpi_finalize_is_a_crash),
        IN_SCRATCH_FOLDER(a_child_that_the_program_killed_needs_no_note),
        IN_SCRATCH_FOLDER(a_child_that_crashed_does_not_hide_how_the_job_ended),
        IN_SCRATCH_FOLDER(an_interrupt_is_told_of_the_whole_job),
        IN_SCRATCH_FOLDER(a_job_with_no_outcome_was_killed_unless_it_still_runs),
        IN_SCRATCH_FOLDER(a_job_with_no_record_is_an_empty_run),
        IN_SCRATCH_FOLDER(ranks_that_exit_together_need_no_note),
        IN_SCRATCH_FOLDER(a_signal_that_the_program_handled_is_a_note),
        IN_SCRATCH_FOLDER(the_command_tells_why_there_is_no_record),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
