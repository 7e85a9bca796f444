// Each rank is on a node of its own, whose clock is wrong in a known way.
#include "support/made_trace.h"
#include "support/unit.h"
#include "trace/sweep.h"

#include <math.h>

enum { RANKS = 4, STEPS = 400, LATENCY_NS = 2000, WORK_NS = 20000000 };
#define END_NS ((int64_t)(STEPS + 1) * WORK_NS)

enum traffic { ONE_WAY, SYNCHRONOUS, BROADCAST, ALLREDUCE, RING, TRAFFIC_COUNT };

static bool is_collective(enum traffic traffic)
{
    return traffic == BROADCAST || traffic == ALLREDUCE;
}

struct job {
    struct made_trace made;
    double wander; // How far the drift changes during the run.
    int64_t jitter_ns;
    int64_t waited_ns;
};

static int64_t reading_ns(const struct job *job, int rank, int64_t true_ns)
{
    static const double offsets_s[RANKS] = {5, 8.5, 2, 5.001},
                        drifts[RANKS] = {0, 50e-6, -50e-6, 1e-6};
    double drift = drifts[rank] + job->wander * rank * (double)true_ns / END_NS;
    return true_ns + (int64_t)(offsets_s[rank] * 1e9 + drift * (double)true_ns);
}

static void call(struct job *job, int rank, const char *path, int64_t enter_ns, int64_t leave_ns,
                 struct part part)
{
    int64_t jitter_ns = rank ? (int64_t)seeded_below(job->jitter_ns + 1) : 0;
    part.communicator = WORLD;
    struct part parts[] = {part, part};
    parts[1].type = PART_RECEIVE;
    made_event(&job->made, rank,
               (struct event){EVENT_CALL, .site = made_site(&job->made, path, "mpi_collective"),
                              .enter_ns = reading_ns(job, rank, enter_ns) - jitter_ns,
                              .leave_ns = reading_ns(job, rank, leave_ns) - jitter_ns,
                              .parts = parts, .part_count = part.type == PART_POST ? 2 : 1});
}

// Rank 0 works for a step, and the others wait for it from a tenth of the way on.
static void add_step(struct job *job, enum traffic traffic, int step)
{
    int64_t early_ns = (int64_t)step * WORK_NS + WORK_NS / 10, late_ns = (step + 1LL) * WORK_NS;
    struct part together = {
        PART_COLLECTIVE, .shape = traffic == BROADCAST ? SHAPE_FROM_ROOT : SHAPE_ALL_TO_ALL,
        .peer = traffic == BROADCAST ? 0 : PART_ANY, .in_bytes = 8, .number = step};
    const char *name = traffic == BROADCAST ? "MPI_Bcast" : "MPI_Allreduce";
    if (is_collective(traffic))
        call(job, 0, name, late_ns, late_ns + LATENCY_NS, together);
    for (int rank = 1; rank < RANKS; rank++) {
        int from = traffic == RING ? rank - 1 : 0;
        int64_t at_ns = late_ns + (is_collective(traffic) ? 0 : rank * 5LL * LATENCY_NS);
        int64_t end_ns = at_ns + LATENCY_NS + (int64_t)seeded_below(LATENCY_NS);
        job->waited_ns += at_ns - early_ns;
        if (traffic == SYNCHRONOUS) {
            call(job, 0, "MPI_Recv", at_ns, at_ns + 100, (struct part){PART_POST, .peer = rank});
            call(job, rank, "MPI_Ssend", early_ns, end_ns,
                 (struct part){PART_SEND, .flags = PART_IS_SYNCHRONOUS});
        } else if (traffic == ONE_WAY || traffic == RING) {
            call(job, from, "MPI_Send", at_ns, at_ns + 100, (struct part){PART_SEND, .peer = rank});
            call(job, rank, "MPI_Recv", early_ns, end_ns, (struct part){PART_POST, .peer = from});
        } else {
            call(job, rank, name, early_ns, end_ns, together);
        }
    }
}

static void run_job(struct job *job, enum traffic traffic)
{
    made_trace_init(&job->made, RANKS, 1, END_NS);
    for (int rank = 0; rank < RANKS; rank++)
        STORE_RUN(job->made.run,
                  "UPDATE trace_thread SET clock = ?1, from_ns = ?, to_ns = ? WHERE position = ?1",
                  SQL_INTEGER(rank), SQL_INTEGER(reading_ns(job, rank, 0)),
                  SQL_INTEGER(reading_ns(job, rank, END_NS)));
    for (int step = 0; step < STEPS; step++)
        add_step(job, traffic, step);
    made_trace_analyse(&job->made);
}

// A receive is numbered only if its send was seen before it ended.
static void assert_none_arrives_before_it_is_sent(struct job *job, size_t expected_count)
{
    AUTO_TRACE struct trace trace;
    assert_succeeds(trace_load(job->made.run, &trace));
    AUTO_NUMBERING struct numbering sent = {0};
    AUTO_SWEEP struct sweep sweep;
    sweep_init(&sweep, &trace, job->made.run, false);
    size_t count = 0;
    for (struct edge edge; sweep_next(&sweep, &edge);) {
        EVENT_EACH_PART (part, edge.event) {
            if (part->type == PART_SEND)
                numbering_add(&sent, &part->number, sizeof part->number);
            if (part->type == PART_RECEIVE && edge.is_leave)
                count +=
                    numbering_find(&sent, &part->number, sizeof part->number) != NUMBERING_NONE;
        }
    }
    assert_int_equal(count, expected_count);
}

static void assert_true_waits(struct job *job, enum traffic traffic, double each_within_s)
{
    double waited_s = made_figure(&job->made, "SELECT total(time_s) FROM wait");
    assert_float_equal((float)(waited_s - job->waited_ns / 1e9), 0,
                       (float)(each_within_s * STEPS * (RANKS - 1)));
    assert_none_arrives_before_it_is_sent(job, is_collective(traffic) ? 0 : STEPS * (RANKS - 1));
}

TEST(finds_offset_and_drift_from_any_traffic)
{
    for (enum traffic traffic = 0; traffic < TRAFFIC_COUNT; traffic++) {
        struct job job = {0};
        run_job(&job, traffic);
        assert_true_waits(&job, traffic, 3e-9 * LATENCY_NS);
        assert_float_equal(
            made_figure(&job.made, "SELECT drift_ppm FROM trace_clock WHERE clock = 1"), 50, 0.5);
        assert_float_equal(
            made_figure(&job.made, "SELECT offset_s FROM trace_clock WHERE clock = 2"), -3, 0.001);
        made_trace_deinit(&job.made);
    }
}

TEST(follows_a_drift_that_changes)
{
    for (enum traffic traffic = 0; traffic < TRAFFIC_COUNT; traffic++) {
        struct job job = {.wander = 20e-6};
        run_job(&job, traffic);
        assert_true_waits(&job, traffic, 3e-9 * LATENCY_NS);
        made_trace_deinit(&job.made);
    }
}

TEST(holds_back_what_no_line_can_put_in_order)
{
    struct job job = {.jitter_ns = 8000};
    made_trace_init(&job.made, RANKS, 1, reading_ns(&job, 1, END_NS));
    store_run(job.made.run, "UPDATE trace_thread SET clock = position > 0", NULL);
    for (int64_t at_ns = 0; at_ns < (int64_t)STEPS * 100000; at_ns += 50000) {
        int from = at_ns % 100000 != 0;
        call(&job, from, "MPI_Send", at_ns, at_ns + 100, (struct part){PART_SEND, .peer = !from});
        call(&job, !from, "MPI_Recv", at_ns - 20000, at_ns + LATENCY_NS,
             (struct part){PART_POST, .peer = from});
    }
    made_trace_analyse(&job.made);
    assert_none_arrives_before_it_is_sent(&job, (size_t)2 * STEPS);
    assert_float_equal(made_figure(&job.made, "SELECT max(shifted_s) * 1e6 FROM trace_clock"), 4,
                       3.5);
    made_trace_deinit(&job.made);
}

TEST(leaves_a_clock_that_nothing_ties_as_it_is)
{
    AUTO_MADE_TRACE struct made_trace made;
    made_trace_init(&made, 2, 1, END_NS);
    store_run(made.run, "UPDATE trace_thread SET clock = position", NULL);
    made_trace_analyse(&made);
    assert_int_equal(
        made_figure(&made, "SELECT clock FROM trace_clock WHERE error_s IS NULL AND offset_s = 0"),
        1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(finds_offset_and_drift_from_any_traffic),
        cmocka_unit_test(follows_a_drift_that_changes),
        cmocka_unit_test(holds_back_what_no_line_can_put_in_order),
        cmocka_unit_test(leaves_a_clock_that_nothing_ties_as_it_is),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
