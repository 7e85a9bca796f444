#include "trace/clocks.h"

#include "trace/matching.h"

#include <math.h>
#include <sys/param.h>

// In a job where every node talks to every other, a few partners each are enough.
enum { MOST_PARTNERS = 16, FIRST_DELAY_NS = 100, LEAST_SLACK_NS = 20000 };

struct tie {
    uint32_t clocks[2]; // The lower first.
    struct clock_bounds *bounds;
    struct clock_fit fit;
};

struct survey {
    const struct trace *trace;
    double end_s;
    uint32_t reference;
    struct pair_map numbers; // Two clocks → one more than a place in the next.
    VECTOR(struct tie) ties;
    uint32_t *partner_counts;
};

static struct tie *tie_between(struct survey *survey, uint32_t low, uint32_t high)
{
    size_t number = pair_map_get(&survey->numbers, low, high);
    if (number)
        return &survey->ties.items[number - 1];
    if (MIN(survey->partner_counts[low], survey->partner_counts[high]) >= MOST_PARTNERS &&
        low != survey->reference && high != survey->reference)
        return NULL;
    survey->partner_counts[low]++;
    survey->partner_counts[high]++;
    struct tie *tie = VECTOR_ADD(&survey->ties);
    *tie = (struct tie){{low, high}, .bounds = memory_zeroed(1, sizeof *tie->bounds)};
    pair_map_set(&survey->numbers, low, high, survey->ties.count);
    return tie;
}

static void saw_order(void *context, struct arrival earlier, uint32_t thread, int64_t leave_ns,
                      bool was_blocked)
{
    struct survey *survey = context;
    uint32_t from = survey->trace->threads.items[earlier.thread].clock;
    uint32_t to = survey->trace->threads.items[thread].clock;
    struct tie *tie = from == to ? NULL : tie_between(survey, MIN(from, to), MAX(from, to));
    if (!tie)
        return;
    int64_t low_ns = from < to ? earlier.at_ns : leave_ns;
    int64_t high_ns = from < to ? leave_ns : earlier.at_ns;
    clock_bounds_add(tie->bounds, survey->end_s, from < to ? AT_MOST : AT_LEAST,
                     (struct clock_point){low_ns / 1e9, (high_ns - low_ns) / 1e9}, was_blocked);
}

static void survey_tapes(struct survey *survey, struct store *tapes,
                         const struct progress_report *progress)
{
    struct order_watcher watcher = {saw_order, survey};
    AUTO_MATCHING struct matching matching;
    matching_init(&matching, survey->trace, &watcher);
    AUTO_SWEEP struct sweep sweep;
    sweep_init(&sweep, survey->trace, tapes, false);
    for (struct edge edge; sweep_next(&sweep, &edge);) {
        if (edge.is_leave)
            matching_leave(&matching, &edge);
        else
            matching_enter(&matching, &edge, 0);
        sweep_report(&sweep, progress, "setting the clocks");
    }
    VECTOR_EACH (tie, &survey->ties) {
        tie->fit = clock_fit_of(tie->bounds, survey->end_s);
        clock_bounds_deinit(tie->bounds);
        free(TAKE(tie->bounds));
    }
}

static double ahead_s(const struct clocks *clocks, const struct clock *clock, double at_s)
{
    double place = at_s / clocks->end_s * CLOCK_PIECES;
    size_t piece = (size_t)MIN(MAX(place, 0), CLOCK_PIECES - 1);
    const double *edges = &clock->ahead_s[piece];
    return edges[0] + (edges[1] - edges[0]) * (place - (double)piece);
}

// Sets one clock of a tie by the other.
static void follow_tie(struct clocks *clocks, const struct tie *tie, int which)
{
    struct clock *clock = &clocks->all[tie->clocks[which]];
    const struct clock *known = &clocks->all[tie->clocks[!which]];
    for (int edge = 0; edge <= CLOCK_PIECES; edge++) {
        double own_s = clocks->end_s * edge / CLOCK_PIECES, low_s = own_s;
        for (int step = 0; which && step < 3; step++)
            low_s = own_s - clock_fit_ahead_s(&tie->fit, low_s);
        double known_s = which ? low_s : own_s + clock_fit_ahead_s(&tie->fit, own_s);
        clock->ahead_s[edge] = own_s - known_s + ahead_s(clocks, known, known_s);
    }
    clock->error_s = known->error_s + tie->fit.error_s;
}

// Tight ties come before all others, and then the narrow.
static double weight_of(const struct tie *tie)
{
    return fmin(tie->fit.error_s, 1) + (tie->fit.is_tight ? 1e-6 : 1e6);
}

// Each clock follows the best chain of ties from the first of its group.
static void follow_ties(struct clocks *clocks, const struct survey *survey, double *distances,
                        uint32_t first)
{
    distances[first] = 0;
    for (bool has_changed = true; has_changed;) {
        has_changed = false;
        VECTOR_EACH (tie, &survey->ties) {
            for (int which = 0; which < 2; which++) {
                double distance = distances[tie->clocks[!which]] + weight_of(tie);
                if (distance < distances[tie->clocks[which]]) {
                    distances[tie->clocks[which]] = distance;
                    follow_tie(clocks, tie, which);
                    has_changed = true;
                }
            }
        }
    }
}

// How far the clocks as they are set disagree with a tie, which they need not have followed.
static double discord_s(const struct clocks *clocks, const struct tie *tie)
{
    double most_s = 0;
    for (int piece = 0; tie->fit.is_tight && piece < CLOCK_PIECES; piece++) {
        double low_s = clocks->end_s * (piece + 0.5) / CLOCK_PIECES;
        double high_s = low_s + clock_fit_ahead_s(&tie->fit, low_s);
        most_s = fmax(most_s, fabs(high_s - ahead_s(clocks, &clocks->all[tie->clocks[1]], high_s) -
                                   low_s + ahead_s(clocks, &clocks->all[tie->clocks[0]], low_s)));
    }
    return most_s + tie->fit.conflict_s;
}

static void set_clocks(struct clocks *clocks, const struct survey *survey)
{
    size_t count = clocks->trace->clock_count;
    AUTO_FREE double *distances = memory_zeroed(count, sizeof *distances);
    for (size_t n = 0; n < count; n++) {
        distances[n] = INFINITY;
        clocks->all[n].error_s = n == survey->reference ? 0 : INFINITY;
    }
    follow_ties(clocks, survey, distances, survey->reference);
    for (size_t n = 0; n < count; n++)
        if (isinf(distances[n]))
            follow_ties(clocks, survey, distances, n);
    double worst_s = 0;
    VECTOR_EACH (tie, &survey->ties)
        worst_s = fmax(worst_s, discord_s(clocks, tie));
    clocks->slack_ns = LEAST_SLACK_NS + (int64_t)(4e9 * fmin(worst_s, 1));
}

// The job's times are those of the node on which it was started, which is the first host.
static uint32_t reference_of(const struct trace *trace)
{
    VECTOR_EACH (process, &trace->processes)
        if (process->host == 1)
            return trace->threads.items[process->first_thread].clock;
    return 0;
}

void clocks_init(struct clocks *clocks, struct trace *trace, struct store *tapes,
                 const struct progress_report *progress)
{
    *clocks = (struct clocks){trace, .end_s = MAX(trace_end_ns(trace), 1) / 1e9};
    if (trace->clock_count < 2)
        return;
    clocks->all = memory_zeroed(trace->clock_count, sizeof *clocks->all);
    AUTO_FREE uint32_t *partner_counts = memory_zeroed(trace->clock_count, sizeof *partner_counts);
    struct survey survey = {trace, clocks->end_s, reference_of(trace),
                            .partner_counts = partner_counts};
    survey_tapes(&survey, tapes, progress);
    set_clocks(clocks, &survey);
    pair_map_deinit(&survey.numbers);
    free(survey.ties.items);
}

void clocks_deinit(struct clocks *clocks)
{
    free(clocks->all);
}

static int64_t corrected_ns(const void *context, uint32_t thread, int64_t at_ns)
{
    const struct clocks *clocks = context;
    const struct clock *clock = &clocks->all[clocks->trace->threads.items[thread].clock];
    double ahead_ns = ahead_s(clocks, clock, (double)at_ns * 1e-9) * 1e9;
    at_ns -= (int64_t)MIN(MAX(ahead_ns, (double)-LATEST_NS), (double)LATEST_NS);
    return MIN(MAX(at_ns, 0), LATEST_NS);
}

// If the reference was behind, the others could now begin before the job did.
static void keep_after_start(struct clocks *clocks)
{
    double first_s = 0;
    VECTOR_EACH (thread, &clocks->trace->threads) {
        double from_s = thread->from_ns / 1e9;
        first_s = fmin(first_s, from_s - ahead_s(clocks, &clocks->all[thread->clock], from_s));
    }
    for (size_t n = 0; n < clocks->trace->clock_count; n++)
        for (int edge = 0; edge <= CLOCK_PIECES; edge++)
            clocks->all[n].ahead_s[edge] += first_s;
}

struct correction clocks_correct(struct clocks *clocks)
{
    if (!clocks->all)
        return (struct correction){0};
    keep_after_start(clocks);
    for (size_t n = 0; n < clocks->trace->threads.count; n++) {
        struct trace_thread *thread = &clocks->trace->threads.items[n];
        thread->from_ns = corrected_ns(clocks, n, thread->from_ns);
        thread->to_ns = corrected_ns(clocks, n, thread->to_ns);
    }
    trace_settle_ends(clocks->trace);
    return (struct correction){corrected_ns, clocks};
}

bool clocks_hold_back(struct clocks *clocks, struct sweep *sweep, const struct edge *edge)
{
    int64_t held_ns = sweep_held_ns(sweep), delay_ns = MAX(FIRST_DELAY_NS, held_ns / 4);
    if (held_ns >= clocks->slack_ns)
        return false;
    sweep_hold_back(sweep, delay_ns);
    struct trace_thread *thread = &clocks->trace->threads.items[edge->thread];
    struct clock *clock = &clocks->all[thread->clock];
    clock->shifted_ns = MAX(clock->shifted_ns, held_ns + delay_ns);
    thread->to_ns = MAX(thread->to_ns, edge->event->leave_ns);
    return true;
}

void clocks_store(const struct clocks *clocks)
{
    const struct trace *trace = clocks->trace;
    uint32_t stored_count = 0;
    for (size_t n = 0; clocks->all && n < trace->threads.count; n++) {
        const struct trace_thread *thread = &trace->threads.items[n];
        STORE_RUN(trace->store, "UPDATE trace_thread SET from_ns = ?, to_ns = ? WHERE position = ?",
                  SQL_INTEGER(thread->from_ns), SQL_INTEGER(thread->to_ns), SQL_INTEGER(n));
        if (thread->clock < stored_count)
            continue;
        const struct clock *clock = &clocks->all[stored_count++];
        STORE_RUN(
            trace->store, "INSERT INTO trace_clock VALUES(?, ?, ?, ?, ?, ?)",
            SQL_INTEGER(thread->clock), SQL_INTEGER(trace->processes.items[thread->process].host),
            SQL_REAL(clock->ahead_s[0]),
            SQL_REAL((clock->ahead_s[CLOCK_PIECES] - clock->ahead_s[0]) / clocks->end_s * 1e6),
            isinf(clock->error_s) ? SQL_NULL : SQL_REAL(clock->error_s),
            SQL_REAL(clock->shifted_ns / 1e9));
    }
}
