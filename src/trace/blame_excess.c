// An excess is handed down from a kind of time to its functions, their callers, the threads and the
// lines, each in turn by its own excess. So what cancels at one level never counts at the next.
#include "trace/blame_excess.h"

#include <math.h>

enum level { BY_KIND, BY_FUNCTION, BY_CALLERS, BY_THREAD, BY_SITE, LEVEL_COUNT };

// A line with less of its function's excess goes to the one with the most.
static const double SMALLEST_LINE = 0.03;
// What an excess counts for beside those of other threads, if its thread has none in all.
static const double UNLIKELY = 0.05;

struct range {
    const struct entry *first;
    const struct entry *end;
};

static uint32_t key_at(const struct entry *entry, enum level level)
{
    const uint32_t keys[] = {entry->kind, entry->function, entry->callers, entry->thread,
                             entry->site};
    return keys[level];
}

static int by_levels(const void *left, const void *right)
{
    for (enum level level = 0; level < LEVEL_COUNT; level++)
        if (key_at(left, level) != key_at(right, level))
            return COMPARE(key_at(left, level), key_at(right, level));
    return 0;
}

static struct range run_from(const struct entry *first, struct range whole, enum level level)
{
    const struct entry *end = first;
    while (end < whole.end && key_at(end, level) == key_at(first, level))
        end++;
    return (struct range){first, end};
}

// Declares `run`, which is each stretch of the range with one key at that level in turn.
// NOLINTBEGIN(bugprone-macro-parentheses)
#define EACH_RUN(run, whole, level)                                                         \
    for (struct range run = run_from((whole).first, whole, level); run.first < (whole).end; \
         run = run_from(run.end, whole, level))
// NOLINTEND(bugprone-macro-parentheses)

static void sum_add(struct sum *sum, const struct entry *entry)
{
    sum->ns += entry->ns;
    sum->variance_ns2 += entry->variance_ns2;
    sum->late_ns += fmax(entry->ns, 0);
    sum->square_ns2 += fmax(entry->ns, 0) * entry->visit_ns;
}

static struct sum sum_of(struct range range)
{
    struct sum sum = {0};
    for (const struct entry *entry = range.first; entry < range.end; entry++)
        sum_add(&sum, entry);
    return sum;
}

// How much more often the late route comes by.
static double visits_of(const struct sum *sum)
{
    return sum->ns > 0 ? sum->ns * sum->late_ns / sum->square_ns2 : 0;
}

// Next to nothing at one standard deviation, half at two, and nearly all at four.
static double clear_ns(struct sum sum)
{
    if (sum.ns <= 0)
        return 0;
    double doubt = 4 * sum.variance_ns2 / (sum.ns * sum.ns);
    return sum.ns / (1 + doubt * doubt);
}

struct search {
    struct shares *shares;
    struct line_sum *lines;
    struct sum *threads; // These two are of the whole kind of time.
    double usual_ns;
};

// The thread's part in the excess of the line over all threads.
static double line_excess_ns(const struct search *search, struct range line)
{
    const struct line_sum *all = &search->lines[line.first->site];
    double own_ns = sum_of(line).ns;
    return own_ns > 0 && all->net_ns > 0 ? all->net_ns * own_ns / all->late_ns : 0;
}

static void share_among_lines(const struct search *search, struct range thread, double ns)
{
    double total_ns = 0, most_ns = -1;
    bool is_compute = thread.first->kind == TIME_COMPUTE;
    struct share top = {thread.first->thread, .is_compute = is_compute, .part = ns};
    EACH_RUN (line, thread, BY_SITE) {
        double excess_ns = line_excess_ns(search, line);
        total_ns += excess_ns;
        if (excess_ns > most_ns) {
            most_ns = excess_ns;
            top.site = line.first->site;
        }
    }
    EACH_RUN (line, thread, BY_SITE) {
        double excess_ns = line_excess_ns(search, line);
        if (line.first->site == top.site || excess_ns <= SMALLEST_LINE * total_ns)
            continue;
        struct share share = {top.thread, line.first->site, .is_compute = is_compute,
                              .part = ns * excess_ns / total_ns};
        *VECTOR_ADD(&search->shares->list) = share;
        top.part -= share.part;
    }
    *VECTOR_ADD(&search->shares->list) = top;
}

// A route through several threads has the same work on each of them. That of the early route is
// set against theirs visit for visit, which leaves the thread that takes longer over it.
static double thread_excess_ns(const struct search *search, struct range thread, double usual_ns)
{
    struct sum sum = sum_of(thread);
    sum.ns -= usual_ns * visits_of(&sum);
    // Samples may favour one function by chance, but the thread's total is exact.
    const struct sum *all = &search->threads[thread.first->thread];
    double exact_ns = all->ns - search->usual_ns * visits_of(all);
    return fmin(clear_ns(sum), fmax(exact_ns, UNLIKELY * clear_ns(sum)));
}

static void sum_lines(const struct search *search, struct range thread)
{
    EACH_RUN (line, thread, BY_SITE) {
        double line_ns = sum_of(line).ns;
        search->lines[line.first->site].net_ns += line_ns;
        search->lines[line.first->site].late_ns += fmax(line_ns, 0);
    }
}

static void share_among_threads(const struct search *search, struct range paths, double ns)
{
    double early_ns = 0, visits = 0, total_ns = 0;
    EACH_RUN (thread, paths, BY_THREAD) {
        struct sum sum = sum_of(thread);
        early_ns -= fmin(sum.ns, 0);
        visits += visits_of(&sum);
        sum_lines(search, thread);
    }
    double usual_ns = visits > 0 ? early_ns / visits : 0;
    EACH_RUN (thread, paths, BY_THREAD)
        total_ns += thread_excess_ns(search, thread, usual_ns);
    EACH_RUN (thread, paths, BY_THREAD) {
        double excess_ns = thread_excess_ns(search, thread, usual_ns);
        if (excess_ns > 0)
            share_among_lines(search, thread, ns * excess_ns / total_ns);
    }
    for (const struct entry *entry = paths.first; entry < paths.end; entry++)
        search->lines[entry->site] = (struct line_sum){0};
}

static void share_among_callers(const struct search *search, struct range function, double ns)
{
    double total_ns = 0;
    EACH_RUN (paths, function, BY_CALLERS)
        total_ns += clear_ns(sum_of(paths));
    EACH_RUN (paths, function, BY_CALLERS)
        if (clear_ns(sum_of(paths)) > 0)
            share_among_threads(search, paths, ns * clear_ns(sum_of(paths)) / total_ns);
}

static double function_excess_ns(struct range function, double unknown_ns)
{
    struct sum sum = sum_of(function);
    sum.ns -= unknown_ns;
    return clear_ns(sum);
}

static void share_among_functions(const struct search *search, struct range kind, double boldness)
{
    // What the early route did with no samples to tell of it may have been any of the functions.
    double unknown_ns = 0, total_ns = 0;
    if (!kind.first->function)
        unknown_ns = fmax(0, -sum_of(run_from(kind.first, kind, BY_FUNCTION)).ns);
    EACH_RUN (function, kind, BY_FUNCTION)
        total_ns += function_excess_ns(function, unknown_ns);
    double ns = fmin(sum_of(kind).ns, boldness * total_ns);
    EACH_RUN (function, kind, BY_FUNCTION) {
        double excess_ns = function_excess_ns(function, unknown_ns);
        if (ns > 0 && excess_ns > 0)
            share_among_callers(search, function, ns * excess_ns / total_ns);
    }
}

static void share_kind(struct entries *entries, struct range kind, double boldness,
                       struct shares *shares)
{
    struct sum *threads = entries->threads;
    for (const struct entry *entry = kind.first; entry < kind.end; entry++)
        sum_add(&threads[entry->thread], entry);
    double early_ns = 0, visits = 0;
    for (const struct entry *entry = kind.first; entry < kind.end; entry++) {
        struct sum *sum = &threads[entry->thread];
        early_ns -= sum->is_counted ? 0 : fmin(sum->ns, 0);
        visits += sum->is_counted ? 0 : visits_of(sum);
        sum->is_counted = true;
    }
    struct search search = {shares, entries->lines, threads, visits > 0 ? early_ns / visits : 0};
    share_among_functions(&search, kind, boldness);
    for (const struct entry *entry = kind.first; entry < kind.end; entry++)
        threads[entry->thread] = (struct sum){0};
}

void excess_find(struct entries *entries, double boldness, struct shares *shares)
{
    if (!entries->list.count)
        return;
    VECTOR_SORT(&entries->list, by_levels);
    struct range all = {entries->list.items, entries->list.items + entries->list.count};
    EACH_RUN (kind, all, BY_KIND) {
        if (kind.first->kind != TIME_LOST)
            share_kind(entries, kind, boldness, shares);
        else if (sum_of(kind).ns > 0)
            *VECTOR_ADD(&shares->list) = (struct share){NO_THREAD, .part = sum_of(kind).ns};
    }
}
