// Waits at barriers and for locks, in made traces.
#include "support/made_trace.h"
#include "trace/locks.h"
#include "trace/teams.h"

// clang-format off
#include <setjmp.h>
#include <stdarg.h>
#include <cmocka.h>
// clang-format on

enum { THREADS = 4, END_NS = 10000 };

static struct made_trace made;
static uint32_t site;

static int set_up(void **state)
{
    (void)state;
    made_trace_init(&made, 2, THREADS, END_NS);
    site = made_site(&made, "main;wait", "wait");
    return 0;
}

static int tear_down(void **state)
{
    (void)state;
    made_trace_deinit(&made);
    return 0;
}

static void call(uint32_t thread, int64_t enter_ns, int64_t leave_ns, struct part part)
{
    MADE_CALL(&made, thread, site, enter_ns, leave_ns, part);
}

static void call_for_ever(uint32_t thread, int64_t enter_ns, struct part part)
{
    made_event(&made, thread,
               (struct event){EVENT_CALL, EVENT_UNFINISHED, site, enter_ns, END_NS, .parts = &part,
                              .part_count = 1});
}

static void begin_share(uint32_t thread, int64_t at_ns, uint64_t run, int size)
{
    struct part part = {PART_TEAM, .tag = size, .number = run};
    made_event(
        &made, thread,
        (struct event){EVENT_TEAM_BEGIN, 0, site, at_ns, at_ns, .parts = &part, .part_count = 1});
}

static struct part barrier(uint64_t run, uint64_t ordinal, int size)
{
    return (struct part){PART_BARRIER, .tag = size, .request = ordinal, .number = run};
}

static struct part lock(enum part_type type, uint64_t name)
{
    return (struct part){type, .number = name};
}

struct found {
    uint32_t thread;
    enum pattern pattern;
    uint32_t cause;
    int64_t from_ns, to_ns;
};

static int by_thread_and_time(const void *left, const void *right)
{
    const struct found *a = left, *b = right;
    return a->thread != b->thread ? COMPARE(a->thread, b->thread) : COMPARE(a->from_ns, b->from_ns);
}

static void expect_waits(const struct found *expected, size_t count)
{
    made_trace_close(&made);
    AUTO_TRACE struct trace trace;
    assert_null(trace_load(made.run, &trace));
    AUTO(team_waits_deinit) struct team_waits teams;
    team_waits_init(&teams, &trace);
    AUTO(lock_waits_deinit) struct lock_waits locks;
    lock_waits_init(&locks, &trace);
    AUTO_SWEEP struct sweep sweep;
    sweep_init(&sweep, &trace, made.unlinked, false);
    AUTO_VECTOR VECTOR(struct found) found = {0};
    for (struct edge edge; sweep_next(&sweep, &edge);) {
        team_waits_see(&teams, &edge);
        lock_waits_see(&locks, &edge);
        const struct wait *wait = &edge.event->wait;
        assert_int_equal(wait->lost_ns, wait->to_ns - wait->from_ns);
        if (wait->pattern)
            *VECTOR_ADD(&found) =
                (struct found){edge.thread, wait->pattern, wait->cause, wait->from_ns, wait->to_ns};
    }
    VECTOR_SORT(&found, by_thread_and_time);
    assert_int_equal(found.count, count);
    VECTOR_EACH (wait, &found) {
        const struct found *wanted = &expected[wait - found.items];
        assert_int_equal(by_thread_and_time(wait, wanted), 0);
        assert_int_equal(wait->pattern, wanted->pattern);
        assert_int_equal(wait->cause, wanted->cause);
        assert_int_equal(wait->to_ns, wanted->to_ns);
    }
}

#define EXPECT_WAITS(...) \
    expect_waits((struct found[]){__VA_ARGS__}, COUNT_OF(((struct found[]){__VA_ARGS__})))

static void all_wait_for_the_last_even_if_one_is_slow_to_leave(void **state)
{
    (void)state;
    call(0, 100, 510, barrier(1, 0, 3));
    call(1, 500, 505, barrier(1, 0, 3));
    call(2, 200, 800, barrier(1, 0, 3));
    call(0, 600, 910, barrier(1, 1, 3));
    call(1, 700, 910, barrier(1, 1, 3));
    call(2, 900, 910, barrier(1, 1, 3));
    EXPECT_WAITS({0, PATTERN_OPENMP_BARRIER, 1, 100, 500}, {0, PATTERN_OPENMP_BARRIER, 2, 600, 900},
                 {1, PATTERN_OPENMP_BARRIER, 2, 700, 900},
                 {2, PATTERN_OPENMP_BARRIER, 1, 200, 500});
}

static void teams_and_processes_are_kept_apart(void **state)
{
    (void)state;
    call(0, 100, 410, barrier(1, 0, 2));
    call(1, 400, 410, barrier(1, 0, 2));
    call(2, 150, 310, barrier(2, 0, 2));
    call(3, 300, 310, barrier(2, 0, 2));
    call(4, 200, 260, barrier(1, 0, 2));
    call(5, 250, 260, barrier(1, 0, 2));
    call(6, 250, 260, barrier(3, 0, 1));
    EXPECT_WAITS({0, PATTERN_OPENMP_BARRIER, 1, 100, 400}, {2, PATTERN_OPENMP_BARRIER, 3, 150, 300},
                 {4, PATTERN_OPENMP_BARRIER, 5, 200, 250});
}

static void a_wait_that_a_task_ends_is_for_the_thread_that_kept_away(void **state)
{
    (void)state;
    struct part interrupted = barrier(1, 0, 3);
    interrupted.flags = PART_IS_INTERRUPTED;
    for (uint32_t thread = 0; thread < 3; thread++)
        begin_share(thread, 10 + thread, 1, 3);
    call(0, 20, 100, interrupted);
    call(1, 20, 200, interrupted);
    call(2, 250, 510, barrier(1, 0, 3));
    call(0, 500, 510, barrier(1, 0, 3));
    call(1, 400, 510, barrier(1, 0, 3));
    EXPECT_WAITS({0, PATTERN_OPENMP_BARRIER, 2, 20, 100}, {1, PATTERN_OPENMP_BARRIER, 2, 20, 200},
                 {1, PATTERN_OPENMP_BARRIER, 0, 400, 500},
                 {2, PATTERN_OPENMP_BARRIER, 0, 250, 500});
}

static void nobody_is_named_who_never_came_or_was_not_recorded(void **state)
{
    (void)state;
    STORE_RUN(made.run, "UPDATE trace_thread SET to_ns = ?, cut_by = 'disk' WHERE position = 5",
              SQL_INTEGER(50));
    begin_share(1, 10, 1, 2);
    call_for_ever(0, 100, barrier(1, 0, 2));
    begin_share(5, 10, 1, 3);
    call(4, 100, 300, barrier(1, 0, 3));
    call(6, 200, 310, barrier(1, 0, 3));
    EXPECT_WAITS({0, PATTERN_OPENMP_BARRIER, NO_THREAD, 100, END_NS},
                 {4, PATTERN_OPENMP_BARRIER, NO_THREAD, 100, 300},
                 {6, PATTERN_OPENMP_BARRIER, NO_THREAD, 200, 310});
}

static void a_pthread_barrier_may_be_made_anew_before_all_have_left(void **state)
{
    (void)state;
    struct part part = barrier(0x1000, 0, 2);
    part.peer = PART_ANY;
    call(0, 100, 900, part);
    call(1, 200, 210, part);
    call(1, 300, 410, part);
    call(2, 400, 410, part);
    EXPECT_WAITS({0, PATTERN_WAIT_AT_BARRIER, 1, 100, 200},
                 {1, PATTERN_WAIT_AT_BARRIER, 2, 300, 400});
}

static void a_lock_is_waited_for_from_the_last_to_let_it_go(void **state)
{
    (void)state;
    call(0, 300, 301, lock(PART_UNLOCK, 8));
    call(1, 100, 310, lock(PART_LOCK, 8));
    call(1, 500, 501, lock(PART_UNLOCK, 8));
    call(2, 200, 510, lock(PART_LOCK, 8));
    call(3, 505, 506, lock(PART_UNLOCK, 16));
    call(4, 505, 506, lock(PART_UNLOCK, 8));
    call(2, 600, 700, lock(PART_LOCK, 8));
    call_for_ever(2, 800, lock(PART_LOCK, 8));
    EXPECT_WAITS({1, PATTERN_LOCK, 0, 100, 310}, {2, PATTERN_LOCK, 1, 200, 510},
                 {2, PATTERN_LOCK, NO_THREAD, 600, 700}, {2, PATTERN_LOCK, NO_THREAD, 800, END_NS});
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(all_wait_for_the_last_even_if_one_is_slow_to_leave),
        TEST(teams_and_processes_are_kept_apart),
        TEST(a_wait_that_a_task_ends_is_for_the_thread_that_kept_away),
        TEST(nobody_is_named_who_never_came_or_was_not_recorded),
        TEST(a_pthread_barrier_may_be_made_anew_before_all_have_left),
        TEST(a_lock_is_waited_for_from_the_last_to_let_it_go),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
