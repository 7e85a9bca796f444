// Random executions that MPI allows, analysed and then compared with the definitions of waiting.
//
// Messages and collectives are planned in one order that all ranks keep, so none deadlocks and each
// call knows its partners with no matching. Then the ranks take turns at random to give the times.
#include "support/made_trace.h"
#include "support/unit.h"

#include <math.h>

enum {
    EXECUTIONS = 60,
    PLANNED = 120,
    MOST_RANKS = 6,
    MOST_CALLS = 4 * PLANNED,
    MOST_PARTS = 4,
    COMMUNICATORS = 5,
    TAGS = 3,
};

struct group {
    int size;
    int first_size;
    int ranks[MOST_RANKS];
    uint64_t collective_count;
};

// What a call that completes something may have to wait for: that these ranks have begun it.
struct need {
    enum pattern pattern;
    bool is_binding; // Else the call may return without them, as an eager send does.
    const struct call *starts[MOST_RANKS];
    int count;
};

struct call {
    int rank;
    int64_t enter_ns;
    int64_t leave_ns;
    struct part parts[MOST_PARTS];
    int messages[MOST_PARTS]; // For each send and receive, which message it is, from 1.
    int part_count;
    struct need needs[MOST_PARTS];
    int need_count;
};

struct ending {
    struct part part;
    int message;
    struct need need;
};

struct rank {
    struct call calls[MOST_CALLS];
    int call_count;
    int done_count;
    struct ending pending[2 * PLANNED];
    int pending_count;
    uint64_t request_count;
};

struct execution {
    int rank_count;
    struct rank ranks[MOST_RANKS];
    struct group groups[COMMUNICATORS + 1];
    int message_count;
    int64_t end_ns;
};

static int below(int limit)
{
    return (int)seeded_below(limit);
}

static bool is_inter(const struct group *group)
{
    return group->first_size < group->size;
}

// Whether the members at two positions can address one another.
static bool are_facing(const struct group *group, int one, int other)
{
    return !is_inter(group) || (one < group->first_size) != (other < group->first_size);
}

// The world and a copy of it, two parts in any order, and an inter-communicator.
static void plan_groups(struct execution *run)
{
    for (int id = WORLD; id <= COMMUNICATORS; id++) {
        struct group *group = &run->groups[id];
        bool is_world = id <= WORLD + 1;
        for (int n = 0; n < run->rank_count; n++) {
            int place = is_world ? n : below(n + 1);
            group->ranks[n] = group->ranks[place];
            group->ranks[place] = n;
        }
        group->size = is_world ? run->rank_count : 2 + below(run->rank_count - 1);
        group->first_size = id == COMMUNICATORS ? 1 + below(group->size - 1) : group->size;
    }
}

static struct call *add_call(struct execution *run, int rank)
{
    struct rank *its = &run->ranks[rank];
    assert_true(its->call_count < MOST_CALLS);
    its->calls[its->call_count].rank = rank;
    return &its->calls[its->call_count++];
}

static void add_part(struct call *call, struct part part, int message)
{
    call->messages[call->part_count] = message;
    call->parts[call->part_count++] = part;
}

// Starts something that either ends in the same call or gets a request.
static void start(struct execution *run, struct call *call, struct part part, struct ending ending)
{
    struct rank *rank = &run->ranks[call->rank];
    if (part.flags & PART_IS_VOID || below(2)) {
        part.request = ending.part.request = ++rank->request_count;
        rank->pending[rank->pending_count++] = ending;
    }
    add_part(call, part, part.type == PART_SEND ? ending.message : 0);
    if (part.request)
        return;
    if (ending.part.type == PART_RECEIVE)
        add_part(call, ending.part, ending.message);
    call->needs[call->need_count++] = ending.need;
}

static void complete_some(struct execution *run, int number)
{
    struct rank *rank = &run->ranks[number];
    if (!rank->pending_count)
        return;
    struct call *call = add_call(run, number);
    for (int count = 1 + below(MOST_PARTS); count && rank->pending_count; count--) {
        struct ending *ending = &rank->pending[below(rank->pending_count)];
        add_part(call, ending->part, ending->part.type == PART_RECEIVE ? ending->message : 0);
        call->needs[call->need_count++] = ending->need;
        *ending = rank->pending[--rank->pending_count];
    }
}

static void plan_cancel(struct execution *run, int rank, struct part part)
{
    part.flags = PART_IS_VOID;
    start(run, add_call(run, rank), part, (struct ending){.part.type = PART_CANCELLED});
}

static void plan_message(struct execution *run, uint32_t id)
{
    const struct group *group = &run->groups[id];
    int from = below(group->size), to = below(group->size);
    if (from == to || !are_facing(group, from, to))
        return;
    static const uint8_t modes[] = {0, 0, PART_IS_SYNCHRONOUS, PART_IS_BUFFERED};
    struct part send = {PART_SEND,  modes[below(4)],    .communicator = id,
                        .peer = to, .tag = below(TAGS), .out_bytes = 8};
    struct part post = {PART_POST, below(3) ? 0 : PART_IS_WILD, .communicator = id, .peer = from,
                        .tag = send.tag};
    struct part receive = {PART_RECEIVE, .communicator = id, .peer = from, .tag = send.tag,
                           .in_bytes = 8};
    if (!below(8))
        plan_cancel(run, group->ranks[from], send);
    if (!below(8))
        plan_cancel(run, group->ranks[to], post);
    struct call *sender = add_call(run, group->ranks[from]);
    struct call *receiver = add_call(run, group->ranks[to]);
    struct need posted = {PATTERN_LATE_RECEIVER,
                          send.flags == PART_IS_SYNCHRONOUS || below(2),
                          {receiver},
                          send.flags != PART_IS_BUFFERED};
    int message = ++run->message_count;
    start(run, sender, send, (struct ending){{.type = PART_DONE}, message, posted});
    start(run, receiver, post,
          (struct ending){receive, message, {PATTERN_LATE_SENDER, true, {sender}, 1}});
}

static bool needs_member(const struct group *group, enum shape shape, int root, int own, int other)
{
    if (own == other || !are_facing(group, own, other))
        return false;
    return shape == SHAPE_FROM_ROOT ? other == root
           : shape == SHAPE_TO_ROOT ? own == root
           : shape == SHAPE_SCAN    ? other < own
                                    : shape != SHAPE_NEIGHBOURS;
}

static void plan_collective(struct execution *run, uint32_t id)
{
    static const enum pattern patterns[SHAPE_COUNT] = {[SHAPE_BARRIER] = PATTERN_WAIT_AT_BARRIER,
                                                       [SHAPE_ALL_TO_ALL] = PATTERN_WAIT_AT_NXN,
                                                       [SHAPE_FROM_ROOT] = PATTERN_LATE_BROADCAST,
                                                       [SHAPE_TO_ROOT] = PATTERN_EARLY_REDUCE,
                                                       [SHAPE_SCAN] = PATTERN_WAIT_AT_NXN};
    struct group *group = &run->groups[id];
    enum shape shape = below(is_inter(group) ? SHAPE_SCAN : SHAPE_NEIGHBOURS);
    int root = shape == SHAPE_FROM_ROOT || shape == SHAPE_TO_ROOT ? below(group->size) : PART_ANY;
    bool has_data = shape == SHAPE_BARRIER || shape == SHAPE_SCAN || below(5);
    struct call *calls[MOST_RANKS];
    const int size = group->size;
    for (int n = 0; n < size; n++)
        calls[n] = add_call(run, group->ranks[n]);
    for (int own = 0; own < size; own++) {
        struct need need = {patterns[shape], .is_binding = has_data};
        for (int other = 0; other < size; other++)
            if (needs_member(group, shape, root, own, other))
                need.starts[need.count++] = calls[other];
        // The root's own group of an inter-communicator does not know which of them it is.
        struct part part = {PART_COLLECTIVE, .shape = shape, .communicator = id,
                            .peer = own == root || are_facing(group, own, root) ? root : PART_ANY,
                            .number = group->collective_count};
        part.in_bytes = part.out_bytes = has_data && shape != SHAPE_BARRIER ? 8 : 0;
        start(run, calls[own], part, (struct ending){{.type = PART_DONE}, .need = need});
    }
    group->collective_count++;
}

static void plan(struct execution *run)
{
    run->rank_count = 2 + below(MOST_RANKS - 1);
    plan_groups(run);
    for (int n = 0; n < PLANNED; n++) {
        int choice = below(8);
        if (choice < 5)
            plan_message(run, WORLD + below(COMMUNICATORS));
        else if (choice < 6)
            plan_collective(run, WORLD + below(COMMUNICATORS));
        else
            complete_some(run, below(run->rank_count));
    }
    for (int rank = 0; rank < run->rank_count; rank++)
        while (run->ranks[rank].pending_count)
            complete_some(run, rank);
}

static bool may_return(const struct call *call)
{
    for (const struct need *need = call->needs; need < call->needs + call->need_count; need++)
        for (int n = 0; n < need->count; n++)
            if (need->is_binding && !need->starts[n]->enter_ns)
                return false;
    return true;
}

// No two edges fall at one moment.
static void give_times(struct execution *run)
{
    int left_count = 0;
    for (int rank = 0; rank < run->rank_count; rank++)
        left_count += run->ranks[rank].call_count;
    while (left_count) {
        struct rank *rank = &run->ranks[below(run->rank_count)];
        struct call *call = &rank->calls[rank->done_count];
        run->end_ns += 1 + below(50); // Too brief for anyone to count as away from MPI.
        if (rank->done_count == rank->call_count)
            continue;
        if (!call->enter_ns) {
            call->enter_ns = run->end_ns;
        } else if (may_return(call)) {
            call->leave_ns = run->end_ns;
            rank->done_count++;
            left_count--;
        }
    }
}

static void record(struct execution *run, struct made_trace *made)
{
    made_trace_init(made, run->rank_count, 1, run->end_ns);
    for (int id = WORLD + 1; id <= COMMUNICATORS; id++) {
        const struct group *group = &run->groups[id];
        int roster = id - WORLD - 1;
        STORE_RUN(made->run, "INSERT INTO communicator VALUES(?, ?, ?, 'MPI_Comm_split')",
                  SQL_INTEGER(id), SQL_INTEGER(roster), SQL_INTEGER(group->first_size));
        for (int n = 0; n < group->size && roster; n++)
            STORE_RUN(made->run, "INSERT INTO roster_member VALUES(?, ?, ? + 1)",
                      SQL_INTEGER(roster), SQL_INTEGER(n), SQL_INTEGER(group->ranks[n]));
    }
    uint32_t site = made_site(made, "main;MPI_Call", "mpi_point_to_point");
    for (struct rank *rank = run->ranks; rank < run->ranks + run->rank_count; rank++)
        for (struct call *call = rank->calls; call < rank->calls + rank->call_count; call++)
            made_event(made, call->rank,
                       (struct event){EVENT_CALL, .site = site, .enter_ns = call->enter_ns,
                                      .leave_ns = call->leave_ns, .parts = call->parts,
                                      .part_count = call->part_count});
}

// The longest wait for a partner that came before the call returned, among receivers or the rest.
static struct wait longest_wait(const struct call *call, bool is_for_receiver)
{
    struct wait wait = {.to_ns = call->enter_ns};
    for (const struct need *need = call->needs; need < call->needs + call->need_count; need++)
        for (int n = 0; n < need->count; n++) {
            int64_t to_ns = need->starts[n]->enter_ns;
            if (to_ns > wait.to_ns && to_ns < call->leave_ns &&
                (need->pattern == PATTERN_LATE_RECEIVER) == is_for_receiver)
                wait = (struct wait){need->pattern, need->starts[n]->rank, call->enter_ns, to_ns,
                                     to_ns - call->enter_ns};
        }
    return wait;
}

// Where both are about as late, it is the sender that the call is sure to have needed.
static struct wait defined_wait(const struct call *call)
{
    struct wait receiver = longest_wait(call, true), other = longest_wait(call, false);
    return receiver.lost_ns > other.lost_ns + other.lost_ns / 10 ? receiver : other;
}

struct findings {
    uint64_t numbers[PLANNED + 1]; // What the analysis calls each message.
    int64_t lost_ns;
    int pattern_counts[PATTERN_COUNT];
};

static void check_call(const struct call *call, const struct event *event, struct findings *found)
{
    struct wait wait = defined_wait(call);
    assert_int_equal(event->enter_ns, call->enter_ns);
    assert_int_equal(event->wait.lost_ns, wait.lost_ns);
    assert_int_equal(event->wait.pattern, wait.pattern);
    assert_int_equal(event->wait.cause, wait.cause);
    found->lost_ns += wait.lost_ns;
    found->pattern_counts[wait.pattern]++;

    assert_int_equal(event->part_count, call->part_count);
    for (int n = 0; n < call->part_count; n++) {
        uint64_t *number = &found->numbers[call->messages[n]];
        if (call->messages[n] && *number)
            assert_int_equal(event->parts[n].number, *number);
        *number = event->parts[n].number;
    }
}

static void check_tapes(const struct execution *run, struct made_trace *made,
                        struct findings *found)
{
    AUTO_TRACE struct trace trace;
    assert_succeeds(trace_load(made->run, &trace));
    for (int rank = 0; rank < run->rank_count; rank++) {
        AUTO_TAPE_READER struct tape_reader tape =
            tape_reader_at(&trace, made->run, rank, TRACK_CALLS, 0);
        for (int n = 0; n < run->ranks[rank].call_count; n++) {
            struct event event;
            assert_true(tape_next(&tape, &event));
            check_call(&run->ranks[rank].calls[n], &event, found);
        }
    }
    for (int message = 1; message <= run->message_count; message++)
        for (int other = 1; other < message; other++)
            assert_int_not_equal(found->numbers[message], found->numbers[other]);
}

#define assert_figure(made, sql, figure) assert_int_equal(llround(made_figure(made, sql)), figure)

static void check_tables(const struct execution *run, struct made_trace *made, int64_t lost_ns)
{
    assert_figure(made, "SELECT matched_messages FROM trace_total", run->message_count);
    assert_figure(made,
                  "SELECT unmatched_sends + unmatched_receives + unmatched_collectives +"
                  " unseen_ends + (SELECT count(*) FROM unmatched) FROM trace_total",
                  0);
    assert_figure(made, "SELECT total(time_s) * 1e9 FROM wait", lost_ns);
    assert_true(fabs(made_figure(made, "SELECT total(time_s) / (SELECT total(time_s) FROM wait)"
                                       " FROM wait_cause") -
                     1) < 1e-4);
    assert_figure(made, "SELECT total(time_s) * 1e9 FROM critical_cost", run->end_ns);
    assert_figure(
        made, "SELECT ideal_s BETWEEN most_useful_s - 1e-9 AND to_s - from_s FROM ideal_run", 1);
}

TEST(random_executions_wait_as_defined)
{
    struct findings found = {0};
    for (int n = 0; n < EXECUTIONS; n++) {
        AUTO_FREE struct execution *run = memory_zeroed(1, sizeof *run);
        plan(run);
        give_times(run);
        AUTO_MADE_TRACE struct made_trace made;
        record(run, &made);
        made_trace_analyse(&made);
        memset(found.numbers, 0, sizeof found.numbers);
        found.lost_ns = 0;
        check_tapes(run, &made, &found);
        check_tables(run, &made, found.lost_ns);
    }
    for (enum pattern pattern = PATTERN_NONE; pattern <= PATTERN_EARLY_REDUCE; pattern++)
        assert_true(found.pattern_counts[pattern] > 50);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(random_executions_wait_as_defined)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
