// Time never runs forwards here, and each event leads to another thread at most once. So a walk
// ends whatever the tapes say, even if waits at one moment form a ring.
#include "trace/critical_path.h"

#include "trace/critical_tape.h"

#include <sys/param.h>

struct place {
    uint32_t thread;
    int64_t at_ns;
};

struct walk {
    const struct trace *trace;
    struct back_tapes back;
    struct place now;
    uint64_t *led_teams; // For each thread, the last run of a region that it was seen to lead.
    void (*visit)(void *context, const struct critical_piece *piece);
    void *context;
    int64_t locked_ns; // When the path last came to the holder of a lock.
};

// For each thread, when it reached MPI_Finalize or else ended. Only the tapes and `trace_thread`
// have had their clocks corrected.
static int64_t *load_ends(const struct trace *trace)
{
    int64_t *ends_ns = memory_zeroed(trace->threads.count, sizeof *ends_ns);
    AUTO_QUERY struct query *row = store_query(
        trace->store,
        "SELECT min(to_ns, ifnull(round(1e9 * (mpi_ending_s"
        " - ifnull(offset_s + drift_ppm * mpi_ending_s / 1e6, 0))), to_ns)) FROM trace_thread"
        " JOIN thread ON thread.id = thread JOIN process ON process.id = process"
        " LEFT JOIN trace_clock USING(clock) ORDER BY position",
        NULL);
    for (size_t n = 0; n < trace->threads.count && query_next(row); n++)
        ends_ns[n] = MIN(query_integer(row, 0), LATEST_NS);
    return ends_ns;
}

static struct place end_of_path(const struct trace *trace)
{
    AUTO_FREE int64_t *ends_ns = load_ends(trace);
    struct place last = {NO_THREAD, 0}, cut = {NO_THREAD, LATEST_NS};
    for (uint32_t n = 0; n < trace->threads.count; n++) {
        const struct trace_thread *thread = &trace->threads.items[n];
        if (!thread->is_main || ends_ns[n] <= thread->from_ns)
            continue;
        if (ends_ns[n] > last.at_ns)
            last = (struct place){n, ends_ns[n]};
        if (thread->is_cut && ends_ns[n] == thread->to_ns && ends_ns[n] < cut.at_ns)
            cut = (struct place){n, ends_ns[n]};
    }
    return cut.thread == NO_THREAD ? last : cut;
}

// The main thread of its process; or else the one that its rank had before it, in the process that
// made this one or in an earlier program.
static uint32_t starter_of(const struct trace *trace, uint32_t started)
{
    const struct trace_thread *threads = trace->threads.items;
    const struct trace_process *process = &trace->processes.items[threads[started].process];
    for (uint32_t n = 0; n < process->thread_count && !threads[started].is_main; n++)
        if (threads[process->first_thread + n].is_main)
            return process->first_thread + n;
    uint32_t latest = NO_THREAD;
    for (uint32_t n = 0; n < trace->threads.count; n++)
        if (threads[n].is_main && trace_rank_of(trace, n) == process->rank &&
            threads[n].from_ns < threads[started].from_ns &&
            (latest == NO_THREAD || threads[n].from_ns > threads[latest].from_ns))
            latest = n;
    return latest;
}

// The path came into the team by way of its leader, unless a lock led there.
static uint32_t leader_of(const struct walk *walk, uint64_t team)
{
    const struct trace *trace = walk->trace;
    const struct trace_thread *member = &trace->threads.items[walk->now.thread];
    const struct trace_process *process = &trace->processes.items[member->process];
    for (uint32_t n = 0; n < process->thread_count; n++)
        if (walk->led_teams[process->first_thread + n] == team + 1)
            return process->first_thread + n;
    return member->is_main ? NO_THREAD : starter_of(trace, walk->now.thread);
}

// Moves the place where the path leaves this thread, if the step was held up later than that.
static void take_cause(struct walk *walk, struct back_step *step, struct place *turn)
{
    bool has_begun =
        step->enter_ns < walk->now.at_ns || step->is_after_polls || step->cause == TEAM_LEADER;
    int64_t at_ns = MIN(step->freed_ns, walk->now.at_ns);
    // A holder may be in its next wait by the time that the lock is taken over, but let go before.
    if (at_ns == walk->locked_ns && step->freed_ns > at_ns)
        return;
    if (!has_begun || at_ns < turn->at_ns || (at_ns == turn->at_ns && turn->thread != NO_THREAD))
        return;
    uint32_t cause = step->cause == TEAM_LEADER ? leader_of(walk, step->team) : step->cause;
    step->cause = NO_THREAD;
    if (cause != NO_THREAD)
        *turn = (struct place){cause, at_ns};
    if (step->is_for_lock)
        walk->locked_ns = at_ns;
}

static inline struct critical_piece go_back_to(struct walk *walk, int64_t from_ns, uint32_t site)
{
    struct critical_piece piece = {{walk->now.thread, from_ns, walk->now.at_ns},
                                   .site = site,
                                   .later_site = walk->back.tapes[walk->now.thread].later_site};
    walk->now.at_ns = from_ns;
    return piece;
}

static inline void cross_gap(struct walk *walk, int64_t from_ns, uint32_t site_before)
{
    if (from_ns >= walk->now.at_ns)
        return;
    struct critical_piece piece = go_back_to(walk, from_ns, site_before);
    walk->visit(walk->context, &piece);
}

static inline void cross_step(struct walk *walk, int64_t from_ns, const struct back_step *step)
{
    if (from_ns >= walk->now.at_ns)
        return;
    struct critical_piece piece = go_back_to(walk, from_ns, step->site);
    int64_t length_ns = piece.span.to_ns - from_ns;
    if (step->type == EVENT_CALL) {
        piece.call_ns = length_ns;
    } else if (step->type == EVENT_POLLS) {
        double share = (double)step->inside_ns / (double)(step->leave_ns - step->enter_ns);
        piece.call_ns = MIN((int64_t)(MIN(share, 1) * (double)length_ns), length_ns);
        piece.later_site = step->site;
    }
    if (step->type != EVENT_PAUSE)
        walk->visit(walk->context, &piece);
}

// Goes back along the present thread, and gives the one that comes before it on the path.
static uint32_t follow_thread(struct walk *walk)
{
    uint32_t thread = walk->now.thread;
    const struct trace_thread *life = &walk->trace->threads.items[thread];
    walk->now.at_ns = MAX(MIN(walk->now.at_ns, life->to_ns), 0);
    struct place turn = {NO_THREAD, MAX(MIN(life->from_ns, walk->now.at_ns), 0)};
    struct back_step *step;
    while ((step = back_step_at(&walk->back, thread, walk->now.at_ns)) &&
           step->leave_ns >= turn.at_ns) {
        if (step->leads_team)
            walk->led_teams[thread] = step->team + 1;
        if (step->cause != NO_THREAD)
            take_cause(walk, step, &turn);
        cross_gap(walk, step->leave_ns, step->site);
        cross_step(walk, MAX(step->enter_ns, turn.at_ns), step);
        if (step->enter_ns < turn.at_ns)
            break;
        back_step_drop(&walk->back, thread);
    }
    cross_gap(walk, turn.at_ns, step ? step->site : 0);
    return turn.thread == NO_THREAD ? starter_of(walk->trace, thread) : turn.thread;
}

void critical_each_piece(const struct trace *trace,
                         void (*visit)(void *context, const struct critical_piece *piece),
                         void *context)
{
    AUTO_FREE uint64_t *led_teams = memory_zeroed(trace->threads.count, sizeof *led_teams);
    struct walk walk = {trace, .now = end_of_path(trace), led_teams, visit, context, -1};
    back_tapes_init(&walk.back, trace, TRACK_CALLS);
    while (walk.now.thread != NO_THREAD)
        walk.now.thread = follow_thread(&walk);
    back_tapes_deinit(&walk.back);
}

struct joining {
    struct critical_segment open;
    void (*visit)(void *context, const struct critical_segment *segment);
    void *context;
};

static void close_segment(const struct joining *joining)
{
    if (joining->open.thread != NO_THREAD)
        joining->visit(joining->context, &joining->open);
}

static void join_piece(void *context, const struct critical_piece *piece)
{
    struct joining *joining = context;
    if (piece->span.thread == joining->open.thread && piece->span.to_ns == joining->open.from_ns) {
        joining->open.from_ns = piece->span.from_ns;
    } else {
        close_segment(joining);
        joining->open = piece->span;
    }
}

void critical_each_segment(const struct trace *trace,
                           void (*visit)(void *context, const struct critical_segment *segment),
                           void *context)
{
    struct joining joining = {{.thread = NO_THREAD}, visit, context};
    critical_each_piece(trace, join_piece, &joining);
    close_segment(&joining);
}
