// The cases that a whole and healthy trace does not have; those are in waits_property_test.c.
#include "support/made_trace.h"
#include "support/unit.h"
#include "trace/matching.h"

#define assert_figure(made, sql, expected) assert_int_equal(made_figure(made, sql), expected)
#define WAITED_NS "SELECT round(total(time_s) * 1e9) FROM wait"

static void send(struct made_trace *made, uint32_t thread, int peer, int64_t at_ns, uint64_t bytes)
{
    MADE_CALL(made, thread, made_site(made, "main;MPI_Send", "mpi_point_to_point"), at_ns,
              at_ns + 1, {PART_SEND, .communicator = WORLD, .peer = peer, .out_bytes = bytes});
}

static void receive(struct made_trace *made, uint32_t thread, int peer, int64_t enter_ns,
                    int64_t leave_ns, uint64_t bytes)
{
    MADE_CALL(made, thread, made_site(made, "main;MPI_Recv", "mpi_point_to_point"), enter_ns,
              leave_ns, {PART_POST, .communicator = WORLD, .peer = peer},
              {PART_RECEIVE, .communicator = WORLD, .peer = peer, .in_bytes = bytes});
}

static void hang(struct made_trace *made, uint32_t thread, const char *path, struct part part)
{
    part.communicator = WORLD;
    made_event(made, thread,
               (struct event){EVENT_CALL, EVENT_UNFINISHED,
                              made_site(made, path, "mpi_point_to_point"), 100, 1000,
                              .parts = &part, .part_count = 1});
}

static void pause_with(struct made_trace *made, uint32_t thread, enum part_type type,
                       uint64_t count)
{
    struct part part = {type, .communicator = WORLD, .peer = !thread, .number = count};
    made_event(made, thread,
               (struct event){EVENT_PAUSE, .leave_ns = 50, .parts = &part, .part_count = 1});
}

TEST(counts_past_what_was_sent_during_a_pause)
{
    AUTO_MADE_TRACE struct made_trace made;
    made_trace_init(&made, 2, 1, 1000);
    pause_with(&made, 0, PART_UNSEEN_SENDS, 1000002);
    pause_with(&made, 1, PART_UNSEEN_RECEIVES, 1000000);
    receive(&made, 1, 0, 60, 70, 8);
    receive(&made, 1, 0, 80, 90, 8);
    receive(&made, 1, 0, 100, 510, 8);
    send(&made, 0, 1, 500, 8);
    made_trace_analyse(&made);
    assert_figure(&made, WAITED_NS, 400);
    assert_figure(&made, "SELECT matched_messages FROM trace_total", 1);
    assert_figure(&made, "SELECT unseen_ends FROM trace_total", 2);
    assert_figure(&made, "SELECT count(*) FROM unmatched", 0);
}

TEST(gives_a_message_to_the_thread_that_really_got_it)
{
    AUTO_MADE_TRACE struct made_trace made;
    made_trace_init(&made, 2, 2, 1000);
    receive(&made, 2, 0, 10, 910, 8);
    receive(&made, 3, 0, 20, 110, 8);
    send(&made, 0, 1, 100, 8);
    send(&made, 0, 1, 900, 8);
    made_trace_analyse(&made);
    assert_figure(&made, WAITED_NS " WHERE thread = 3", 890);
    assert_figure(&made, WAITED_NS " WHERE thread = 4", 80);
    assert_figure(&made, "SELECT matched_messages FROM trace_total", 2);
}

TEST(tells_racing_sends_apart_by_their_size)
{
    AUTO_MADE_TRACE struct made_trace made;
    made_trace_init(&made, 2, 2, 1000);
    send(&made, 0, 1, 100, 8);
    send(&made, 1, 1, 101, 16);
    receive(&made, 2, 0, 0, 200, 16);
    receive(&made, 2, 0, 300, 400, 8);
    made_trace_analyse(&made);
    assert_figure(&made, WAITED_NS, 101);
    assert_figure(&made, "SELECT matched_messages FROM trace_total", 2);
}

TEST(lists_what_a_deadlock_left_and_whom_each_waited_for)
{
    AUTO_MADE_TRACE struct made_trace made;
    made_trace_init(&made, 4, 1, 1000);
    send(&made, 0, 3, 10, 24);
    send(&made, 0, 3, 20, 24);
    hang(&made, 0, "main;MPI_Recv", (struct part){PART_POST, .peer = 1, .tag = 7});
    hang(&made, 1, "main;MPI_Probe", (struct part){PART_PROBE, .peer = PART_ANY, .tag = PART_ANY});
    hang(&made, 2, "main;MPI_Barrier", (struct part){PART_COLLECTIVE, .peer = PART_ANY});
    hang(&made, 3, "main;MPI_Barrier", (struct part){PART_COLLECTIVE, .peer = PART_ANY});
    made_trace_analyse(&made);
    assert_figure(
        &made, "SELECT count FROM unmatched WHERE what = 'send' AND bytes = 24 AND NOT is_blocked",
        2);
    assert_figure(&made,
                  "SELECT thread FROM unmatched WHERE peers = '1' AND tag = 7 AND is_blocked", 1);
    assert_figure(&made, "SELECT thread FROM unmatched WHERE peers IS NULL AND tag IS NULL", 2);
    assert_figure(&made, "SELECT count(*) FROM unmatched WHERE peers = '0-1' AND is_blocked", 2);
    assert_figure(&made, "SELECT unmatched_collectives FROM trace_total", 1);
    assert_figure(&made, WAITED_NS, 4 * 900);
}

TEST(keeps_collectives_apart_that_differ_in_shape_or_root)
{
    AUTO_MADE_TRACE struct made_trace made;
    made_trace_init(&made, 3, 1, 1000);
    hang(&made, 0, "main;MPI_Barrier", (struct part){PART_COLLECTIVE, .peer = PART_ANY});
    hang(&made, 1, "main;MPI_Bcast",
         (struct part){PART_COLLECTIVE, .shape = SHAPE_FROM_ROOT, .peer = 2});
    hang(&made, 2, "main;MPI_Bcast",
         (struct part){PART_COLLECTIVE, .shape = SHAPE_FROM_ROOT, .peer = 1});
    made_trace_analyse(&made);
    assert_figure(&made, "SELECT sum(is_blocked) FROM unmatched", 3);
    assert_figure(&made, WAITED_NS, 3 * 900);
}

TEST(finds_the_request_that_holds_up_a_wait_for_many)
{
    AUTO_MADE_TRACE struct made_trace made;
    made_trace_init(&made, 2, 1, 1000);
    uint32_t site = made_site(&made, "main;MPI_Waitall", "mpi_completion");
    for (int n = 1; n <= 3; n++)
        MADE_CALL(&made, 0, site, n, n,
                  {PART_POST, .communicator = WORLD, .peer = 1, .request = n});
    struct part first[] = {{PART_DONE, .request = 1}, {PART_DONE, .request = 2}};
    made_event(&made, 0,
               (struct event){EVENT_CALL, EVENT_UNFINISHED, site, 100, 1000, .parts = first,
                              .part_count = 2});
    send(&made, 1, 0, 110, 8);
    send(&made, 1, 0, 120, 8);
    made_trace_analyse(&made);
    assert_figure(&made, "SELECT sum(is_blocked) FROM unmatched", 1);
    assert_figure(&made, WAITED_NS, 900);
}

TEST(lists_who_is_blocked_in_a_job_that_still_runs)
{
    AUTO_MADE_TRACE struct made_trace made;
    made_trace_init(&made, 2, 1, 1000);
    store_run(made.run, "UPDATE trace_thread SET cut_by = 'running'", NULL);
    send(&made, 1, 0, 10, 24);
    hang(&made, 0, "main;MPI_Recv", (struct part){PART_POST, .peer = 1, .tag = 7});
    hang(&made, 1, "main;MPI_Barrier", (struct part){PART_COLLECTIVE, .peer = PART_ANY});
    made_trace_analyse(&made);
    assert_figure(&made, "SELECT count(*) FROM unmatched", 2);
    assert_figure(&made, "SELECT sum(is_blocked) FROM unmatched", 2);
    assert_figure(&made, WAITED_NS, 2 * 900);
}

TEST(counts_the_naps_between_polls_as_waiting)
{
    AUTO_MADE_TRACE struct made_trace made;
    made_trace_init(&made, 2, 1, 2000);
    uint32_t probe = made_site(&made, "main;MPI_Iprobe", "mpi_point_to_point");
    uint32_t nap = made_site(&made, "main;usleep", "sleep");
    made_event(&made, 0, (struct event){EVENT_CALL, .site = nap, .leave_ns = 100});
    for (int64_t at_ns = 100; at_ns < 1100; at_ns += 100) {
        made_event(&made, 0,
                   (struct event){EVENT_POLLS, 0, probe, at_ns, at_ns + 10, 1, .inside_ns = 10});
        made_event(&made, 0,
                   (struct event){EVENT_CALL, 0, nap, at_ns + 10, .leave_ns = at_ns + 100});
    }
    MADE_CALL(&made, 0, probe, 1100, 1110, {PART_PROBE, .communicator = WORLD, .peer = 1});
    send(&made, 1, 0, 1050, 8);
    made_trace_analyse(&made);
    assert_figure(&made, WAITED_NS, 950);
    assert_figure(&made, "SELECT round(mean_useful_s * 2e9) FROM ideal_run", 990 + 1999);
}

// Rank 1 posts at once and computes for 1 ms. Rank 0's send lasts until it is back.
static double wait_for_early_post(uint64_t bytes)
{
    AUTO_MADE_TRACE struct made_trace made;
    made_trace_init(&made, 2, 1, 2000000);
    uint32_t site = made_site(&made, "main;MPI_Wait", "mpi_completion");
    MADE_CALL(&made, 1, site, 0, 10, {PART_POST, .communicator = WORLD, .request = 1});
    MADE_CALL(&made, 1, site, 1000100, 1100000,
              {PART_RECEIVE, .communicator = WORLD, .in_bytes = bytes, .request = 1});
    MADE_CALL(&made, 0, site, 100, 1100100,
              {PART_SEND, .communicator = WORLD, .peer = 1, .out_bytes = bytes});
    made_trace_analyse(&made);
    return made_figure(&made, WAITED_NS " WHERE pattern = 'late_receiver'");
}

TEST(waits_for_a_partner_to_come_back_unless_the_transfer_explains_the_time)
{
    assert_int_equal(wait_for_early_post(1 << 20), 1000000);
    assert_int_equal(wait_for_early_post(10 << 20), 0);
    assert_int_equal(wait_for_early_post(8), 0);
}

static double wait_in_polls(uint64_t count)
{
    AUTO_MADE_TRACE struct made_trace made;
    made_trace_init(&made, 2, 1, 20000);
    uint32_t probe = made_site(&made, "main;MPI_Iprobe", "mpi_point_to_point");
    made_event(&made, 0, (struct event){EVENT_POLLS, 0, probe, 0, 10000, count, .inside_ns = 4000});
    MADE_CALL(&made, 0, probe, 10000, 10010, {PART_PROBE, .communicator = WORLD, .peer = 1});
    send(&made, 1, 0, 10000, 8);
    made_trace_analyse(&made);
    return made_figure(&made, WAITED_NS);
}

TEST(counts_all_of_a_tight_loop_of_polls_but_not_work_between_them)
{
    assert_int_equal(wait_in_polls(100), 10000);
    assert_int_equal(wait_in_polls(4), 4000);
}

// Each step has a tag of its own, and half-way rank 1's events stop.
TEST(keeps_nothing_of_messages_that_are_over_or_cannot_be_matched)
{
    enum { STEPS = 2000 };
    AUTO_MADE_TRACE struct made_trace made;
    made_trace_init(&made, 2, 1, (int64_t)STEPS * 100);
    STORE_RUN(made.run, "UPDATE trace_thread SET to_ns = ?, cut_by = 'max_size' WHERE position = 1",
              SQL_INTEGER(STEPS * 50 - 1));
    uint32_t site = made_site(&made, "main;MPI_Sendrecv", "mpi_point_to_point");
    for (int64_t step = 0; step < STEPS; step++) {
        for (int rank = 0; rank < (step < STEPS / 2 ? 2 : 1); rank++) {
            struct part part = {.communicator = WORLD, .peer = !rank, .tag = (int32_t)step};
            struct part parts[] = {
                part, part, part, {PART_COLLECTIVE, .communicator = WORLD, .number = step}};
            parts[1].type = PART_POST;
            parts[2].type = PART_RECEIVE;
            MADE_CALL(&made, rank, site, step * 100, step * 100 + 10, parts[0], parts[1], parts[2]);
            MADE_CALL(&made, rank, site, step * 100 + 20, step * 100 + 30, parts[3]);
        }
    }
    made_trace_close(&made);
    AUTO_TRACE struct trace trace;
    assert_succeeds(trace_load(made.run, &trace));
    AUTO_MATCHING struct matching matching;
    matching_init(&matching, &trace, NULL);
    AUTO_SWEEP struct sweep sweep;
    sweep_init(&sweep, &trace, made.unlinked, false);
    for (struct edge edge; sweep_next(&sweep, &edge);)
        edge.is_leave ? (void)matching_leave(&matching, &edge)
                      : matching_enter(&matching, &edge, 0);
    matching_store(&matching);
    assert_in_range(matching.messages.all.all.count + matching.messages.channels.all.count +
                        matching.collectives.all.all.count,
                    3, 10);
    assert_figure(&made, "SELECT matched_messages FROM trace_total", STEPS);
    assert_figure(&made, "SELECT unseen_ends FROM trace_total", STEPS);
    assert_figure(&made, "SELECT count(*) FROM unmatched", 0);
}

// Rank 1 can only start when rank 0 has done, and the message takes 200 ns.
TEST(replays_a_pipeline_without_its_transfer)
{
    AUTO_MADE_TRACE struct made_trace made;
    made_trace_init(&made, 2, 1, 1000);
    store_run(made.run, "UPDATE trace_thread SET to_ns = 401 WHERE position = 0", NULL);
    send(&made, 0, 1, 400, 8);
    receive(&made, 1, 0, 0, 600, 8);
    made_trace_analyse(&made);
    assert_figure(&made, "SELECT round(ideal_s * 1e9) FROM ideal_run", 800);
    assert_figure(&made, "SELECT round(most_useful_s * 1e9) FROM ideal_run", 400);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(counts_past_what_was_sent_during_a_pause),
        cmocka_unit_test(gives_a_message_to_the_thread_that_really_got_it),
        cmocka_unit_test(tells_racing_sends_apart_by_their_size),
        cmocka_unit_test(lists_what_a_deadlock_left_and_whom_each_waited_for),
        cmocka_unit_test(lists_who_is_blocked_in_a_job_that_still_runs),
        cmocka_unit_test(counts_the_naps_between_polls_as_waiting),
        cmocka_unit_test(waits_for_a_partner_to_come_back_unless_the_transfer_explains_the_time),
        cmocka_unit_test(counts_all_of_a_tight_loop_of_polls_but_not_work_between_them),
        cmocka_unit_test(keeps_collectives_apart_that_differ_in_shape_or_root),
        cmocka_unit_test(finds_the_request_that_holds_up_a_wait_for_many),
        cmocka_unit_test(keeps_nothing_of_messages_that_are_over_or_cannot_be_matched),
        cmocka_unit_test(replays_a_pipeline_without_its_transfer),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
