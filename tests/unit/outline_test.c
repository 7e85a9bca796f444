#include "support/made_trace.h"
#include "support/unit.h"
#include "trace/critical_ticks.h"
#include "trace/outline.h"

// Two ranks send each other a message in turn. Each waits for the other, but once much longer.
enum { ROUNDS = 125000, ROUND_NS = 1000, LATE_ROUND = 70000, LATE_NS = 1000000 };

static void exchange(struct made_trace *made, uint32_t sender, int64_t at_ns, int64_t late_ns,
                     const uint32_t sites[2])
{
    int32_t tag = (int32_t)seeded_below(1 << 20); // So that the tapes have many blocks.
    int64_t sent_ns = at_ns + 100 + late_ns;
    MADE_CALL(made, sender, sites[0], sent_ns, sent_ns + 50,
              {PART_SEND, .communicator = WORLD, .peer = !sender, .tag = tag});
    MADE_CALL(made, !sender, sites[1], at_ns, sent_ns + 200,
              {PART_POST, .communicator = WORLD, .peer = (int32_t)sender, .tag = tag},
              {PART_RECEIVE, .communicator = WORLD, .peer = (int32_t)sender, .tag = tag});
}

static void make_trace(struct made_trace *made, const char *kind_of_send)
{
    made_trace_init(made, 2, 1, (int64_t)ROUNDS * ROUND_NS + LATE_NS);
    uint32_t sites[2] = {made_site(made, "main;MPI_Send", kind_of_send),
                         made_site(made, "main;MPI_Recv", "mpi_point_to_point")};
    for (int64_t round = 0; round < ROUNDS; round++) {
        int64_t at_ns = round * ROUND_NS + (round > LATE_ROUND ? LATE_NS : 0);
        exchange(made, 0, at_ns, 0, sites);
        exchange(made, 1, at_ns + ROUND_NS / 2, round == LATE_ROUND ? LATE_NS : 0, sites);
    }
    made_trace_analyse(made);
}

struct totals {
    int64_t inside_ns;
    int64_t lost_ns;
    int64_t longest_wait_ns;
    uint64_t message_sum; // Of the numbers of those that are kept.
    size_t event_count;
};

static struct totals total_of(const struct trace *trace, uint32_t thread, enum track track,
                              unsigned halvings)
{
    struct totals totals = {0};
    AUTO_TAPE_READER struct tape_reader tape =
        tape_reader_at(trace, trace->store, thread, track, 0);
    for (struct event event; tape_next(&tape, &event); totals.event_count++) {
        bool is_sum = outline_is_sum(&event);
        totals.inside_ns += is_sum ? event.inside_ns : event.leave_ns - event.enter_ns;
        totals.lost_ns += event.wait.lost_ns;
        if (!is_sum && event.wait.lost_ns > totals.longest_wait_ns)
            totals.longest_wait_ns = event.wait.lost_ns;
        EVENT_EACH_PART (part, &event)
            totals.message_sum += outline_keeps_part(part, halvings) ? part->number : 0;
    }
    return totals;
}

static void check_ticks(const struct trace *trace)
{
    struct critical_ticks ticks = critical_ticks_load(trace);
    AUTO_FREE struct critical_segment *items = ticks.all.items;
    assert_in_range(ticks.all.count, 8000, 8192);
    size_t late_count = 0;
    for (size_t n = 0; n < ticks.all.count; n++) {
        int64_t since_ns = items[n].to_ns - (int64_t)(LATE_ROUND + 1) * ROUND_NS;
        late_count += since_ns > 0 && since_ns < LATE_NS - ROUND_NS && items[n].thread == 1;
    }
    assert_in_range(late_count, LATE_NS / ticks.tick_ns - 1, LATE_NS / ticks.tick_ns + 1);
}

TEST(an_outline_is_short_and_has_the_sums_of_its_tape)
{
    AUTO_MADE_TRACE struct made_trace made;
    make_trace(&made, "mpi_point_to_point");
    AUTO_TRACE struct trace trace;
    assert_succeeds(trace_load(made.run, &trace));
    struct outline_detail detail;
    assert_true(outline_load_detail(&trace, &detail));
    for (uint32_t thread = 0; thread < 2; thread++) {
        struct totals whole = total_of(&trace, thread, TRACK_CALLS, detail.halvings);
        struct totals outline = total_of(&trace, thread, TRACK_OUTLINE, detail.halvings);
        assert_true(whole.lost_ns && whole.message_sum);
        assert_int_equal(outline.inside_ns, whole.inside_ns);
        assert_int_equal(outline.lost_ns, whole.lost_ns);
        assert_int_equal(outline.message_sum, whole.message_sum);
        assert_in_range(outline.event_count, 1, whole.event_count / 3);
    }
    assert_int_equal(total_of(&trace, 0, TRACK_OUTLINE, 0).longest_wait_ns, LATE_NS + 100);
    check_ticks(&trace);
}

TEST(calls_that_change_their_activity_all_the_time_get_none)
{
    AUTO_MADE_TRACE struct made_trace made;
    make_trace(&made, "compute");
    assert_int_equal(made_figure(&made, "SELECT count(*) FROM trace_outline"), 0);
    assert_int_equal(made_figure(&made, "SELECT max(track) FROM event_block"), TRACK_CALLS);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_outline_is_short_and_has_the_sums_of_its_tape),
        cmocka_unit_test(calls_that_change_their_activity_all_the_time_get_none),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
