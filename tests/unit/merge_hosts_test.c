// Jobs on two nodes: "node", where assay runs, and "far".
#include "support/records.h"

#include <signal.h>
#include <stdio.h>

// Its rank runs from 1 s to `last_s`, and then ends so, or else is never heard of again.
static void write_node_ending(const char *host, int rank, int skew_s, double last_s,
                              enum raw_ending ending, int code)
{
    bool ends = ending != RAW_ENDING_NONE;
    struct draft agent = draft_agent(last_s), process = draft_rank(rank, 2, 1);
    uint64_t skew_ns = (uint64_t)(skew_s * INT64_C(1000000000));
    snprintf(agent.agent->host, RAW_HOST_BYTES, "%s", host);
    snprintf(process.process->host, RAW_HOST_BYTES, "%s", host);
    agent.agent->start_ns += NS(1);
    agent.agent->start_realtime_ns += NS(1) + skew_ns;
    process.process->start_realtime_ns += skew_ns;
    agent.agent->is_finished = ends;
    raw_seal(agent.agent, RAW_AGENT_FIXED);
    draft_poll(&agent, &process, 1, 100);
    if (ends)
        draft_ending(&process, ending, code, last_s);
    if (ending == RAW_ENDING_EXIT && !code)
        process.process->mpi_ending_ns = AT(last_s);
    draft_write(&agent, "all.agent.raw");
    draft_write(&process, "all.agent.raw");
}

static void write_node(const char *host, int rank, int skew_s, double last_s, bool ends)
{
    write_node_ending(host, rank, skew_s, last_s, ends ? RAW_ENDING_EXIT : RAW_ENDING_NONE, 0);
}

static struct store *job_with_far_node(int skew_s, double last_s, bool ends, int wait_status)
{
    write_job((struct raw_job){0}, NULL);
    write_node("node", 0, 0, 10, true);
    write_node("far", 1, skew_s, last_s, ends);
    write_outcome(10, wait_status, 0);
    return merged((struct merge_options){0});
}

#define LIVES "SELECT round(start_s, 1), round(end_s, 1) FROM process ORDER BY rank"

TEST(a_clock_that_is_ahead_is_brought_within_the_job)
{
    AUTO_STORE struct store *run = job_with_far_node(7, 10, true, 0);
    assert_rows(run, LIVES, "1.0 10.0; 1.0 10.0");
    assert_no_note(run);
}

TEST(a_clock_that_is_behind_keeps_its_durations)
{
    AUTO_STORE struct store *run = job_with_far_node(-7, 6, false, EXITED(1));
    assert_rows(run, LIVES, "1.0 10.0; 0.0 5.0");
}

TEST(a_lost_node_is_named_with_its_ranks)
{
    AUTO_STORE struct store *run = job_with_far_node(0, 6, false, EXITED(1));
    assert_only_note(run,
                     "killed 1 The node far%last heard from at 6.00 s%cancels%of rank 1 ends%");
}

TEST(a_sigterm_of_unknown_cause_names_the_usual_ones)
{
    AUTO_STORE struct store *run = job_with_far_node(0, 6, false, EXITED(128 + SIGTERM));
    assert_rows(run, "SELECT count(*) FROM note WHERE message LIKE 'The job%SIGTERM%cancel%limit%'",
                "1");
}

#define NOTES "SELECT kind, ranks, substr(message, 1, 28) FROM note ORDER BY severity, id"

// Rank 0 ends at 20 s, and "far" was last heard from at `heard_s`.
static struct store *job_that_fails(enum raw_ending ending, double heard_s, int exit_status)
{
    write_job((struct raw_job){0}, NULL);
    write_node_ending("node", 0, 0, 20, ending, 3);
    write_node("far", 1, 0, heard_s, false);
    write_outcome(21, EXITED(exit_status), 0);
    return merged((struct merge_options){0});
}

TEST(an_abort_explains_a_silent_node)
{
    AUTO_STORE struct store *run = job_that_fails(RAW_ENDING_MPI_ABORT, 16, 3);
    assert_rows(
        run, NOTES,
        "crash 0 Rank 0 (app) called MPI_Abor; not_measured 1 The node far fell silent (la");
}

TEST(an_exit_explains_a_silent_node_and_the_launchers_sigterm)
{
    AUTO_STORE struct store *run = job_that_fails(RAW_ENDING_EXIT, 16, 128 + SIGTERM);
    assert_rows(
        run, NOTES,
        "crash 0 Rank 0 (app) exited with sta; not_measured 1 The node far fell silent (la");
}

TEST(an_abort_does_not_explain_a_node_that_was_long_gone)
{
    AUTO_STORE struct store *run = job_that_fails(RAW_ENDING_MPI_ABORT, 5, 3);
    assert_rows(run, NOTES,
                "killed 1 The node far fell silent (la; crash 0 Rank 0 (app) called MPI_Abor");
}

TEST(the_launchers_status_tells_of_a_crash_on_a_silent_node)
{
    AUTO_STORE struct store *run = job_with_far_node(0, 6, false, EXITED(128 + SIGSEGV));
    assert_rows(run, NOTES,
                "crash  A rank crashed with SIGSEGV ; not_measured 1 The node far fell silent (la");
}

// Slurm killed assay with the job, when "node" had last been heard from at 30 s.
static struct store *loss_without_witness(double heard_s)
{
    write_job((struct raw_job){0}, NULL);
    write_node("node", 0, 0, 30, false);
    write_node("far", 1, 0, heard_s, false);
    return merged((struct merge_options){.cause = RAW_CAUSE_NODE_FAILURE});
}

TEST(without_a_witness_the_node_that_stopped_early_is_named)
{
    AUTO_STORE struct store *run = loss_without_witness(8);
    assert_rows(run, NOTES,
                "killed 1 The node far fell silent (la; killed 0-1 The job lost a node, and Slu");
}

TEST(without_a_witness_nodes_that_stopped_together_are_all_named)
{
    AUTO_STORE struct store *run = loss_without_witness(27);
    assert_rows(run, "SELECT ranks FROM note WHERE message LIKE 'The nodes node, far%which of%'",
                "0-1");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        IN_SCRATCH_FOLDER(a_clock_that_is_ahead_is_brought_within_the_job),
        IN_SCRATCH_FOLDER(a_clock_that_is_behind_keeps_its_durations),
        IN_SCRATCH_FOLDER(a_lost_node_is_named_with_its_ranks),
        IN_SCRATCH_FOLDER(a_sigterm_of_unknown_cause_names_the_usual_ones),
        IN_SCRATCH_FOLDER(an_abort_explains_a_silent_node),
        IN_SCRATCH_FOLDER(an_exit_explains_a_silent_node_and_the_launchers_sigterm),
        IN_SCRATCH_FOLDER(an_abort_does_not_explain_a_node_that_was_long_gone),
        IN_SCRATCH_FOLDER(the_launchers_status_tells_of_a_crash_on_a_silent_node),
        IN_SCRATCH_FOLDER(without_a_witness_the_node_that_stopped_early_is_named),
        IN_SCRATCH_FOLDER(without_a_witness_nodes_that_stopped_together_are_all_named),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
