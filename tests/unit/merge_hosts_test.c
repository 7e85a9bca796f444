// Jobs on two nodes: "node", where assay runs, and "far".
#include "support/records.h"

#include <signal.h>
#include <stdio.h>

// Its rank runs from 1 s to `last_s`, and then exits or is never heard of again.
static void write_node(const char *host, int rank, int skew_s, double last_s, bool ends)
{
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
        draft_ending(&process, RAW_ENDING_EXIT, 0, last_s);
    draft_write(&agent, "all.agent.raw");
    draft_write(&process, "all.agent.raw");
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
    assert_only_note(run, "killed 1 The node far fell silent after 6.00 s%of rank 1 ends there%");
}

TEST(a_sigterm_of_unknown_cause_names_the_usual_ones)
{
    AUTO_STORE struct store *run = job_with_far_node(0, 6, false, EXITED(128 + SIGTERM));
    assert_rows(run, "SELECT count(*) FROM note WHERE message LIKE 'The job%SIGTERM%cancel%limit%'",
                "1");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        IN_SCRATCH_FOLDER(a_clock_that_is_ahead_is_brought_within_the_job),
        IN_SCRATCH_FOLDER(a_clock_that_is_behind_keeps_its_durations),
        IN_SCRATCH_FOLDER(a_lost_node_is_named_with_its_ranks),
        IN_SCRATCH_FOLDER(a_sigterm_of_unknown_cause_names_the_usual_ones),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
