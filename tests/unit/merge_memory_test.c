// Jobs of two ranks under a limit of 1000 bytes, which end in different ways after 1000 s.
#include "support/records.h"

#include <signal.h>
#include <sys/param.h>

enum { END_S = 1000 };

struct ending {
    uint64_t last_used_bytes; // Use rises to this, by one byte in each of the last seconds.
    struct raw_kills kills;   // Counted at `kills_s`.
    double kills_s;
    int status;          // Of both ranks; 0 if the agent was killed with them.
    bool has_no_counter; // The cgroup does not count its kills.
    enum raw_cause cause;
};

// Rank 1 is the larger.
static void add_polls(struct draft *agent, const struct draft ranks[2], struct ending ending)
{
    for (uint64_t second = 10; second <= END_S; second += second < END_S - 60 ? 10 : 1) {
        bool is_recent = second % 10;
        DRAFT_ADD(agent, is_recent ? RAW_RECENT_USAGES : RAW_USAGES,
                  (struct raw_usage){0, 1, RAW_LIMIT_CGROUP_V2, !ending.has_no_counter,
                                     AT(second - 0.1),
                                     ending.last_used_bytes - MIN(END_S - second, 100), 1000});
        for (int rank = 0; rank < 2; rank++)
            DRAFT_ADD(agent, is_recent ? RAW_RECENT_POLLS : RAW_POLLS,
                      (struct raw_poll){0, 1, ranks[rank].id, AT(second - 0.1), second << rank,
                                        second << rank, 0});
    }
}

static struct store *job_that_ends(struct ending ending)
{
    struct draft agent = draft_agent(END_S), ranks[] = {draft_rank(0, 2, 0), draft_rank(1, 2, 0)};
    add_polls(&agent, ranks, ending);
    ending.kills.from_ns = AT(ending.kills_s - 1);
    ending.kills.to_ns = AT(ending.kills_s);
    if (ending.kills_s)
        DRAFT_ADD(&agent, RAW_KILLS, ending.kills);
    for (int rank = 0; rank < 2; rank++) {
        if (ending.status)
            draft_seen_ending(&agent, &ranks[rank], END_S - 0.05 + 0.05 * rank, ending.status);
        draft_write(&ranks[rank], "all.agent.raw");
    }
    agent.agent->is_finished = ending.status != 0;
    draft_write(&agent, "all.agent.raw");
    write_job((struct raw_job){0}, NULL);
    if (ending.status)
        write_outcome(END_S, EXITED(128 + ending.status), 0);
    return merged((struct merge_options){.cause = ending.cause});
}

static void assert_is_only_killed(struct ending ending)
{
    AUTO_STORE struct store *store = job_that_ends(ending);
    assert_only_note(store, "killed %");
    assert_rows(store, "SELECT * FROM memory_kill", "");
}

TEST(the_counted_kill_is_of_the_largest_though_another_ends_first)
{
    AUTO_STORE struct store *store = job_that_ends(
        (struct ending){999, {.in_cgroups = 1, .on_node = 1}, END_S, .status = SIGKILL});
    assert_only_note(store, "out_of_memory 1 The job ran out of memory, and the kernel killed rank "
                            "1 (app) after 1000 s. % 999 B of the limit of 1000 B. %assay heap%");
    assert_rows(store, "SELECT rank, memory_limit, is_certain FROM memory_kill", "1 1 1");
    assert_rows(store, "SELECT * FROM memory_limits", "node cgroup_v2 1000 999 2");
    assert_rows(store, "SELECT used_bytes FROM memory_timeline WHERE at_s > 997.5",
                "997; 998; 999");
    assert_rows(store,
                "SELECT count(*) FROM resident_level JOIN instant ON id = instant"
                " WHERE rank = 1 AND at_s > 940.5 AND bytes = 2 * round(at_s)",
                "60");
}

TEST(a_strangers_kill_does_not_count)
{
    assert_is_only_killed((struct ending){999, {.on_node = 1}, END_S, .status = SIGKILL});
}

TEST(an_earlier_kill_does_not_count)
{
    assert_is_only_killed((struct ending){999, {.in_cgroups = 1}, 500, .status = SIGKILL});
}

TEST(a_cancel_is_none_however_full_the_limit)
{
    assert_is_only_killed((struct ending){999, {.in_cgroups = 1}, END_S, .status = SIGTERM});
}

TEST(the_nodes_count_does_where_there_is_no_other)
{
    AUTO_STORE struct store *store =
        job_that_ends((struct ending){500, {.on_node = 1}, END_S, SIGKILL, .has_no_counter = true});
    assert_only_note(store, "out_of_memory 1 The job ran out of memory, and the kernel killed%");
}

TEST(a_full_limit_is_a_sign_where_the_agent_was_killed_too)
{
    AUTO_STORE struct store *store = job_that_ends((struct ending){.last_used_bytes = 995});
    assert_only_note(store, "out_of_memory 1 The job probably ran out%assay was killed too%");
    assert_rows(store, "SELECT is_certain FROM memory_kill", "0");
}

TEST(a_limit_with_room_is_no_such_sign)
{
    assert_is_only_killed((struct ending){.last_used_bytes = 700});
}

TEST(nor_is_a_full_one_at_the_time_limit)
{
    assert_is_only_killed((struct ending){995, .cause = RAW_CAUSE_TIME_LIMIT});
}

TEST(slurm_is_taken_at_its_word)
{
    AUTO_STORE struct store *store =
        job_that_ends((struct ending){700, .cause = RAW_CAUSE_OUT_OF_MEMORY});
    assert_only_note(store, "out_of_memory  The job ran out of memory after 1000 s, as Slurm%");
    assert_rows(store, "SELECT is_certain FROM memory_kill", "1");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        IN_SCRATCH_FOLDER(the_counted_kill_is_of_the_largest_though_another_ends_first),
        IN_SCRATCH_FOLDER(a_strangers_kill_does_not_count),
        IN_SCRATCH_FOLDER(an_earlier_kill_does_not_count),
        IN_SCRATCH_FOLDER(a_cancel_is_none_however_full_the_limit),
        IN_SCRATCH_FOLDER(the_nodes_count_does_where_there_is_no_other),
        IN_SCRATCH_FOLDER(a_full_limit_is_a_sign_where_the_agent_was_killed_too),
        IN_SCRATCH_FOLDER(a_limit_with_room_is_no_such_sign),
        IN_SCRATCH_FOLDER(nor_is_a_full_one_at_the_time_limit),
        IN_SCRATCH_FOLDER(slurm_is_taken_at_its_word),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
