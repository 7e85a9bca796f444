// An excess is handed down from a kind of time to its functions, their callers, the threads and the
// lines, each in turn by its own excess. So what cancels at one level never counts at the next.
#include "trace/blame_excess.h"

#include <math.h>

enum level { BY_KIND, BY_FUNCTION, BY_CALLERS, BY_THREAD, BY_SITE, LEVEL_COUNT };

// A line with less of its function's excess goes to the one with the most.
static const double SMALLEST_LINE = 0.03;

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

struct sum {
    double ns;
    double variance_ns2;
    double visits;
};

static struct sum sum_of(struct range range)
{
    struct sum sum = {0};
    double late_visits = 0, early_visits = 0;
    for (const struct entry *entry = range.first; entry < range.end; entry++) {
        sum.ns += entry->ns;
        sum.variance_ns2 += entry->variance_ns2;
        late_visits = fmax(late_visits, entry->visits);
        early_visits = fmin(early_visits, entry->visits);
    }
    sum.visits = fmax(late_visits + early_visits, 0);
    return sum;
}

// Next to nothing at one standard deviation, half at two, and nearly all at four.
static double clear_ns(struct sum sum)
{
    if (sum.ns <= 0)
        return 0;
    double doubt = 4 * sum.variance_ns2 / (sum.ns * sum.ns);
    return sum.ns / (1 + doubt * doubt);
}

static double clear_total_ns(struct range whole, enum level level)
{
    double total_ns = 0;
    EACH_RUN (run, whole, level)
        total_ns += clear_ns(sum_of(run));
    return total_ns;
}

struct search {
    struct shares *shares;
    struct line_sum *lines;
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
static double thread_excess_ns(struct range thread, double usual_ns)
{
    struct sum sum = sum_of(thread);
    sum.ns -= usual_ns * sum.visits;
    return clear_ns(sum);
}

static void share_among_threads(const struct search *search, struct range paths, double ns)
{
    double early_ns = 0, visits = 0, total_ns = 0;
    EACH_RUN (thread, paths, BY_THREAD) {
        struct sum sum = sum_of(thread);
        early_ns -= fmin(sum.ns, 0);
        visits += sum.ns > 0 ? sum.visits : 0;
        EACH_RUN (line, thread, BY_SITE) {
            double line_ns = sum_of(line).ns;
            search->lines[line.first->site].net_ns += line_ns;
            search->lines[line.first->site].late_ns += fmax(line_ns, 0);
        }
    }
    double usual_ns = visits > 0 ? early_ns / visits : 0;
    EACH_RUN (thread, paths, BY_THREAD)
        total_ns += thread_excess_ns(thread, usual_ns);
    EACH_RUN (thread, paths, BY_THREAD)
        if (thread_excess_ns(thread, usual_ns) > 0)
            share_among_lines(search, thread, ns * thread_excess_ns(thread, usual_ns) / total_ns);
    for (const struct entry *entry = paths.first; entry < paths.end; entry++)
        search->lines[entry->site] = (struct line_sum){0};
}

static void share_among_callers(const struct search *search, struct range function, double ns)
{
    double total_ns = clear_total_ns(function, BY_CALLERS);
    EACH_RUN (paths, function, BY_CALLERS)
        if (clear_ns(sum_of(paths)) > 0)
            share_among_threads(search, paths, ns * clear_ns(sum_of(paths)) / total_ns);
}

void excess_find(struct entries *entries, double boldness, struct shares *shares)
{
    if (!entries->list.count)
        return;
    VECTOR_SORT(&entries->list, by_levels);
    struct range all = {entries->list.items, entries->list.items + entries->list.count};
    struct search search = {shares, entries->lines};
    EACH_RUN (kind, all, BY_KIND) {
        double total_ns = clear_total_ns(kind, BY_FUNCTION);
        double ns = fmin(sum_of(kind).ns, boldness * total_ns);
        EACH_RUN (function, kind, BY_FUNCTION)
            if (ns > 0 && clear_ns(sum_of(function)) > 0)
                share_among_callers(&search, function, ns * clear_ns(sum_of(function)) / total_ns);
    }
}
