#include "support/made_trace.h"
#include "support/unit.h"
#include "trace/critical_cost.h"
#include "trace/critical_path.h"

#include <math.h>

#define MS INT64_C(1000000)

// Checks the path, latest first: ASSERT_PATH(&made, {thread, from_ns, to_ns}, ...)
#define ASSERT_PATH(made, ...)                                        \
    assert_path(made, (const struct critical_segment[]){__VA_ARGS__}, \
                COUNT_OF(((const struct critical_segment[]){__VA_ARGS__})))

struct path {
    VECTOR(struct critical_segment) segments;
};

// The events go straight to the run's own tapes, with the waits that the test gives them.
static void init_linked(struct made_trace *made, int ranks, int threads_per_rank, int64_t end_ns)
{
    made_trace_init(made, ranks, threads_per_rank, end_ns);
    VECTOR_EACH (tape, &made->tapes)
        tape->store = made->run;
}

static void change(struct made_trace *made, const char *sql)
{
    store_run(made->run, sql, NULL);
}

static struct event call_of(struct made_trace *made, const char *path, int64_t enter_ns,
                            int64_t leave_ns)
{
    return (struct event){EVENT_CALL, .site = made_site(made, path, "mpi_point_to_point"),
                          .enter_ns = enter_ns, .leave_ns = leave_ns};
}

static struct event held(struct event event, uint32_t cause, int64_t to_ns)
{
    event.wait =
        (struct wait){PATTERN_LATE_SENDER, cause, event.enter_ns, to_ns, to_ns - event.enter_ns};
    return event;
}

static void send_at(struct made_trace *made, uint32_t thread, int64_t enter_ns, int64_t leave_ns)
{
    MADE_CALL(
        made, thread, made_site(made, "main;MPI_Send", "mpi_point_to_point"), enter_ns, leave_ns,
        {PART_SEND, .communicator = WORLD, .tag = (int32_t)(enter_ns % 7), .out_bytes = enter_ns});
}

// It returns `late_ns` after its cause came.
static void wait_for(struct made_trace *made, uint32_t thread, uint32_t cause, int64_t enter_ns,
                     int64_t to_ns, int64_t late_ns)
{
    made_event(made, thread,
               held(call_of(made, "main;MPI_Recv", enter_ns, to_ns + late_ns), cause, to_ns));
}

static void sample_at(struct made_trace *made, uint32_t thread, const char *path, int64_t at_ns)
{
    made_event(made, thread,
               (struct event){EVENT_SAMPLE, .site = made_site(made, path, "compute"),
                              .enter_ns = at_ns, .leave_ns = at_ns, .inside_ns = 4 * MS});
}

static void compute(struct made_trace *made, uint32_t thread, const char *path, int64_t from_ns,
                    int64_t to_ns)
{
    for (int64_t at_ns = from_ns + 2 * MS; at_ns < to_ns; at_ns += 4 * MS)
        sample_at(made, thread, path, at_ns);
}

static void add_segment(void *context, const struct critical_segment *segment)
{
    *VECTOR_ADD(&((struct path *)context)->segments) = *segment;
}

// Also fills `critical_cost`, and checks what holds for every path.
static struct path walk(struct made_trace *made)
{
    made_trace_close(made);
    AUTO_TRACE struct trace trace;
    assert_succeeds(trace_load(made->run, &trace));
    struct path path = {0};
    critical_each_segment(&trace, add_segment, &path);
    int64_t length_ns = 0, later_ns = INT64_MAX;
    VECTOR_EACH (segment, &path.segments) {
        assert_true(segment->from_ns < segment->to_ns && segment->to_ns <= later_ns);
        length_ns += segment->to_ns - segment->from_ns;
        later_ns = segment->from_ns;
    }
    critical_cost_write(&trace);
    assert_int_equal(llround(made_figure(made, "SELECT total(time_s) * 1e9 FROM critical_cost")),
                     length_ns);
    return path;
}

static size_t count_segments(struct made_trace *made)
{
    AUTO_VECTOR struct path path = walk(made);
    return path.segments.count;
}

static void assert_path(struct made_trace *made, const struct critical_segment *expected,
                        size_t count)
{
    AUTO_VECTOR struct path path = walk(made);
    assert_int_equal(path.segments.count, count);
    for (size_t n = 0; n < count && n < path.segments.count; n++) {
        assert_int_equal(path.segments.items[n].thread, expected[n].thread);
        assert_int_equal(path.segments.items[n].from_ns, expected[n].from_ns);
        assert_int_equal(path.segments.items[n].to_ns, expected[n].to_ns);
    }
}

// Rows with no path are named by their operation, or else "nothing".
static int64_t cost_ns(struct made_trace *made, const char *name)
{
    AUTO_QUERY struct query *row = store_query(
        made->run,
        "SELECT total(time_s) FROM critical_cost LEFT JOIN path ON path.id = path"
        " LEFT JOIN function ON function.id = function LEFT JOIN operation ON operation.id ="
        " operation WHERE coalesce(function.name, operation.name, 'nothing') = ?",
        &SQL_TEXT(name));
    assert_true(query_next(row));
    return llround(query_real(row, 0) * 1e9);
}

TEST(a_chain_leads_back_to_the_first_rank)
{
    AUTO_MADE_TRACE struct made_trace made;
    init_linked(&made, 3, 1, 1000);
    change(&made, "UPDATE process SET mpi_ending_s = iif(rank = 2, 900e-9, 800e-9)");
    send_at(&made, 0, 500, 510);
    wait_for(&made, 1, 0, 10, 500, 20);
    send_at(&made, 1, 600, 610);
    wait_for(&made, 2, 1, 10, 600, 30);
    ASSERT_PATH(&made, {2, 600, 900}, {1, 500, 600}, {0, 0, 500});
    assert_int_equal(cost_ns(&made, "MPI_Recv"), 50);
    assert_int_equal(cost_ns(&made, "MPI_Send"), 0);
}

// Each rank spends 80 ms in `even` and 40 ms in `uneven`, yet `uneven` is two thirds of the run.
TEST(work_that_moves_from_rank_to_rank_counts_in_full)
{
    enum { RANKS = 4 };
    AUTO_MADE_TRACE struct made_trace made;
    init_linked(&made, RANKS, 1, 61 * MS * RANKS);
    for (uint32_t slow = 0; slow < RANKS; slow++)
        for (uint32_t rank = 0; rank < RANKS; rank++) {
            int64_t start_ns = 61 * MS * slow, even_ns = start_ns + 20 * MS;
            compute(&made, rank, "main;even", start_ns, even_ns);
            if (rank == slow) {
                compute(&made, rank, "main;uneven", even_ns, even_ns + 40 * MS);
                made_event(&made, rank,
                           call_of(&made, "main;MPI_Recv", even_ns + 40 * MS, even_ns + 41 * MS));
            } else {
                wait_for(&made, rank, slow, even_ns, even_ns + 40 * MS, MS);
            }
        }
    assert_int_equal(count_segments(&made), RANKS + 1);
    assert_true(llabs(cost_ns(&made, "even") - 80 * MS) < 10);
    assert_true(llabs(cost_ns(&made, "uneven") - 160 * MS) < 10);
    assert_int_equal(cost_ns(&made, "MPI_Recv"), 4 * MS);
}

TEST(short_gaps_go_by_their_clocks_and_not_by_their_samples)
{
    AUTO_MADE_TRACE struct made_trace made;
    init_linked(&made, 1, 1, 100 * MS);
    for (int64_t at_ns = 0; at_ns < 100 * MS; at_ns += 10000) {
        made_event(&made, 0, call_of(&made, "main;a", at_ns, at_ns + 1000));
        made_event(&made, 0, call_of(&made, "main;b", at_ns + 2000, at_ns + 3000));
        made_event(&made, 0, call_of(&made, "main;c", at_ns + 9000, at_ns + 9500));
    }
    for (int64_t n = 1; n < 10; n++)
        sample_at(&made, 0, "main;pack", n * MS + 1500);
    sample_at(&made, 0, "main;solve", 50 * MS + 5000);
    ASSERT_PATH(&made, {0, 0, 100 * MS});
    assert_int_equal(cost_ns(&made, "pack"), 10 * MS);
    assert_int_equal(cost_ns(&made, "solve"), 60 * MS);
    assert_int_equal(cost_ns(&made, "c"), 5 * MS);
    assert_int_equal(cost_ns(&made, "compute"), 5 * MS);
}

TEST(time_without_a_cpu_is_pinned_on_no_code)
{
    AUTO_MADE_TRACE struct made_trace made;
    init_linked(&made, 1, 1, 1000 * MS);
    change(&made, "UPDATE thread SET compute_s = 0.6, cpu_wait_s = 0.3, other_s = 0.1");
    compute(&made, 0, "main;steady", 0, 400 * MS);
    send_at(&made, 0, 400 * MS, 400 * MS);
    compute(&made, 0, "main;starved", 800 * MS, 1000 * MS);
    ASSERT_PATH(&made, {0, 0, 1000 * MS});
    assert_int_equal(cost_ns(&made, "steady"), 400 * MS);
    assert_int_equal(cost_ns(&made, "starved"), 200 * MS);
    assert_int_equal(cost_ns(&made, "nothing"), 400 * MS);
}

// A token goes round so many ranks that none keeps a whole block, and few have a sample.
TEST(a_ring_of_many_ranks_is_followed_through_every_block)
{
    enum { RANKS = 2048, BUSY_RANKS = 4, ROUNDS = 3000, HOP_NS = 1000 };
    const int64_t hops = (int64_t)BUSY_RANKS * ROUNDS;
    AUTO_MADE_TRACE struct made_trace made;
    init_linked(&made, RANKS, 1, hops * HOP_NS);
    change(&made, "UPDATE process SET mpi_ending_s = 0 WHERE rank != 3");
    for (int64_t hop = 0; hop < hops; hop++) {
        uint32_t rank = hop % BUSY_RANKS;
        if (hop)
            wait_for(&made, rank, (hop - 1) % BUSY_RANKS, hop * HOP_NS - 500, hop * HOP_NS, 100);
        send_at(&made, rank, (hop + 1) * HOP_NS, (hop + 1) * HOP_NS + 50);
    }
    sample_at(&made, 1, "main;solve", 5 * HOP_NS + 300);
    assert_int_equal(count_segments(&made), hops);
    assert_true(made_figure(&made, "SELECT count(*) FROM event_block WHERE thread = 0") > 1);
    assert_int_equal(cost_ns(&made, "MPI_Recv"), (hops - 1) * 100);
    assert_int_equal(cost_ns(&made, "solve"), (hops - 1) * 900);
}

static void poll_until_message(struct made_trace *made, int64_t inside_ns)
{
    init_linked(made, 2, 1, 2000);
    send_at(made, 1, 1000, 1010);
    struct event polls = call_of(made, "main;MPI_Test", 100, 1100);
    polls.type = EVENT_POLLS;
    polls.count = 5;
    polls.inside_ns = inside_ns;
    made_event(made, 0, polls);
    struct event found = call_of(made, "main;MPI_Test", 1110, 1120);
    found.wait = (struct wait){PATTERN_LATE_SENDER, 1, 100, 1000, inside_ns * 9 / 10};
    made_event(made, 0, found);
}

TEST(a_loop_of_polls_leads_to_the_sender)
{
    AUTO_MADE_TRACE struct made_trace made;
    poll_until_message(&made, 500);
    ASSERT_PATH(&made, {0, 1000, 2000}, {1, 0, 1000});
    assert_int_equal(cost_ns(&made, "MPI_Test"), 50 + 10);
}

TEST(polls_amid_work_hold_nothing_up)
{
    AUTO_MADE_TRACE struct made_trace made;
    poll_until_message(&made, 20);
    ASSERT_PATH(&made, {0, 0, 2000});
    assert_int_equal(cost_ns(&made, "MPI_Test"), 20 + 10);
}

static void join_team(struct made_trace *made, uint32_t thread, int32_t member, int64_t at_ns)
{
    made_event(made, thread,
               (struct event){EVENT_TEAM_BEGIN, .enter_ns = at_ns, .leave_ns = at_ns,
                              .parts = &(struct part){PART_TEAM, .peer = member, .tag = 2},
                              .part_count = 1});
}

TEST(a_member_goes_back_to_its_leader_and_that_to_the_main_thread)
{
    AUTO_MADE_TRACE struct made_trace made;
    init_linked(&made, 1, 3, 1000);
    change(&made, "UPDATE trace_thread SET from_ns = 100 WHERE position > 0");
    join_team(&made, 1, 0, 300);
    join_team(&made, 2, 1, 310);
    struct event barrier = held(call_of(&made, "main;barrier", 400, 710), 2, 700);
    barrier.parts = &(struct part){PART_BARRIER, .tag = 2};
    barrier.part_count = 1;
    made_event(&made, 1, barrier);
    wait_for(&made, 0, 1, 150, 900, 10);
    ASSERT_PATH(&made, {0, 900, 1000}, {1, 700, 900}, {2, 310, 700}, {1, 100, 310}, {0, 0, 100});
}

TEST(a_program_goes_back_to_the_one_before_it)
{
    AUTO_MADE_TRACE struct made_trace made;
    init_linked(&made, 2, 1, 1000);
    change(&made, "UPDATE process SET rank = 0, mpi_ending_s = NULL");
    change(&made, "UPDATE trace_thread SET from_ns = 450 * position, to_ns = 400 + 600 * position");
    ASSERT_PATH(&made, {1, 450, 1000}, {0, 0, 400});
}

TEST(a_clock_that_is_ahead_does_not_make_its_rank_the_last)
{
    AUTO_MADE_TRACE struct made_trace made;
    init_linked(&made, 2, 1, 1000);
    change(&made, "UPDATE trace_thread SET clock = position");
    change(&made, "INSERT INTO trace_clock VALUES(0, 1, 0, 0, 0, 0), (1, 1, 2, 0, 0, 0)");
    change(&made, "UPDATE process SET mpi_ending_s = iif(rank = 0, 900e-9, 2 + 800e-9)");
    ASSERT_PATH(&made, {0, 0, 900});
}

TEST(it_follows_the_holder_of_a_lock_that_has_gone_on_to_a_barrier)
{
    AUTO_MADE_TRACE struct made_trace made;
    init_linked(&made, 1, 2, 1000);
    struct event lock = held(call_of(&made, "main;omp_set_lock", 10, 420), 1, 420);
    lock.wait.pattern = PATTERN_LOCK;
    made_event(&made, 0, lock);
    made_event(&made, 1, held(call_of(&made, "main;omp barrier", 410, 810), 0, 800));
    ASSERT_PATH(&made, {0, 420, 1000}, {1, 0, 420});
}

TEST(a_pause_is_a_hole)
{
    AUTO_MADE_TRACE struct made_trace made;
    init_linked(&made, 1, 1, 1000);
    made_event(&made, 0, (struct event){EVENT_PAUSE, .enter_ns = 200, .leave_ns = 700});
    ASSERT_PATH(&made, {0, 700, 1000}, {0, 0, 200});
}

TEST(it_ends_where_the_first_rank_was_cut_off)
{
    AUTO_MADE_TRACE struct made_trace made;
    init_linked(&made, 2, 1, 1000);
    change(&made, "UPDATE trace_thread SET to_ns = 600, cut_by = 'max_size' WHERE position = 1");
    send_at(&made, 0, 300, 310);
    wait_for(&made, 1, 0, 100, 300, 10);
    ASSERT_PATH(&made, {1, 300, 600}, {0, 0, 300});
}

TEST(a_call_that_waited_in_vain_is_on_the_path_of_a_killed_job)
{
    AUTO_MADE_TRACE struct made_trace made;
    init_linked(&made, 2, 1, 1000);
    change(&made, "UPDATE process SET mpi_ending_s = iif(rank = 0, 300e-9, NULL)");
    wait_for(&made, 1, NO_THREAD, 200, 1000, 0);
    ASSERT_PATH(&made, {1, 0, 1000});
    assert_int_equal(cost_ns(&made, "MPI_Recv"), 800);
}

TEST(waits_that_form_a_ring_at_one_moment_are_left_behind)
{
    AUTO_MADE_TRACE struct made_trace made;
    init_linked(&made, 2, 1, 1000);
    wait_for(&made, 0, 1, 100, 500, 10);
    wait_for(&made, 1, 0, 100, 500, 10);
    ASSERT_PATH(&made, {0, 0, 1000});
}

static void add_nonsense(struct made_trace *made, uint32_t thread, uint32_t thread_count)
{
    for (int64_t at_ns = 0; at_ns < 60;) {
        int64_t enter_ns = at_ns + (int64_t)seeded_below(3);
        at_ns = enter_ns + (int64_t)seeded_below(4);
        struct event event = call_of(made, seeded_below(2) ? "a" : "b", enter_ns, at_ns);
        int64_t from_ns = seeded_below(4) ? enter_ns : (int64_t)seeded_below(enter_ns + 1);
        int64_t to_ns = from_ns + (int64_t)seeded_below(at_ns - from_ns + 1);
        event.type = seeded_below(2) ? EVENT_CALL : seeded_below(EVENT_TYPE_COUNT);
        event.inside_ns = (int64_t)seeded_below(8);
        event.wait = (struct wait){seeded_below(2), seeded_below(thread_count), from_ns, to_ns,
                                   to_ns - from_ns};
        struct part part = {PART_TEAM, .peer = (int32_t)seeded_below(2), .number = seeded_below(2)};
        event.parts = &part;
        event.part_count = seeded_below(2);
        made_event(made, thread, event);
    }
}

TEST(any_events_give_a_path_whose_rows_add_up)
{
    size_t segment_count = 0;
    for (int round = 0; round < 40; round++) {
        AUTO_MADE_TRACE struct made_trace made;
        init_linked(&made, 2, 3, 60);
        change(&made, "UPDATE thread SET compute_s = id * 1e-8, other_s = 2e-8");
        STORE_RUN(made.run, "UPDATE trace_thread SET from_ns = position * ? % 23",
                  SQL_INTEGER(round));
        for (uint32_t thread = 0; thread < 6; thread++)
            add_nonsense(&made, thread, 6);
        segment_count += count_segments(&made);
    }
    assert_true(segment_count > 200);
}

TEST(a_damaged_block_fails_the_store)
{
    AUTO_MADE_TRACE struct made_trace made;
    init_linked(&made, 1, 1, 1000);
    send_at(&made, 0, 100, 200);
    made_trace_close(&made);
    change(&made, "UPDATE event_block SET bytes = substr(bytes, 2)");
    AUTO_TRACE struct trace trace;
    assert_succeeds(trace_load(made.run, &trace));
    critical_cost_write(&trace);
    assert_refused(store_check(made.run), "cannot be read");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_chain_leads_back_to_the_first_rank),
        cmocka_unit_test(work_that_moves_from_rank_to_rank_counts_in_full),
        cmocka_unit_test(short_gaps_go_by_their_clocks_and_not_by_their_samples),
        cmocka_unit_test(time_without_a_cpu_is_pinned_on_no_code),
        cmocka_unit_test(a_ring_of_many_ranks_is_followed_through_every_block),
        cmocka_unit_test(a_loop_of_polls_leads_to_the_sender),
        cmocka_unit_test(polls_amid_work_hold_nothing_up),
        cmocka_unit_test(a_member_goes_back_to_its_leader_and_that_to_the_main_thread),
        cmocka_unit_test(a_program_goes_back_to_the_one_before_it),
        cmocka_unit_test(a_clock_that_is_ahead_does_not_make_its_rank_the_last),
        cmocka_unit_test(it_follows_the_holder_of_a_lock_that_has_gone_on_to_a_barrier),
        cmocka_unit_test(a_pause_is_a_hole),
        cmocka_unit_test(it_ends_where_the_first_rank_was_cut_off),
        cmocka_unit_test(a_call_that_waited_in_vain_is_on_the_path_of_a_killed_job),
        cmocka_unit_test(waits_that_form_a_ring_at_one_moment_are_left_behind),
        cmocka_unit_test(any_events_give_a_path_whose_rows_add_up),
        cmocka_unit_test(a_damaged_block_fails_the_store),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
