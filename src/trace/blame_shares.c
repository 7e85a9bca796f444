// Compute is compared as time on a CPU, so that a thread that was kept from its core does not seem
// to have more to do. Its excess then counts for as long as that thread takes over so much work.
#include "trace/blame_shares.h"

#include <math.h>

// A thread that had a core for less of its time may have lacked one at any moment.
static const double STARVED_BELOW = 0.8;
// The total of compute is less to be trusted where threads stood idle between their calls.
static const double BOLDNESS = 4, BOLDNESS_IF_IDLE = 1.25;
// Of a group's time. A shorter gap is not worth dividing among its functions.
static const double SMALLEST_GAP = 1e-3;

struct code {
    uint32_t function;
    uint32_t callers;
};

struct pace {
    double on_cpu; // The part of its time between calls.
    double sample_ns;
    bool is_starved;
};

// A thread's figures in the group at hand.
struct role {
    double idle_ns; // On the late route.
    double arrivals;
    uint32_t late_site;
};

struct judge {
    const struct evidence *evidence;
    const struct item *end;
    VECTOR(struct code) codes; // By path.
    struct pace *paces;        // By thread.
    struct role *roles;        // Likewise.
    struct entries entries;
};

static void load_codes(struct judge *judge)
{
    AUTO_NUMBERING struct numbering chains = {0};
    VECTOR_ADD(&judge->codes);
    AUTO_QUERY struct query *row = store_query(
        judge->evidence->trace->store, "SELECT parent, function FROM path ORDER BY id", NULL);
    while (query_next(row)) {
        uint64_t parent = query_integer(row, 0);
        struct code code = {query_integer(row, 1),
                            parent < judge->codes.count ? judge->codes.items[parent].callers : 0};
        code.callers = 1 + numbering_add(&chains, &code, sizeof code);
        *VECTOR_ADD(&judge->codes) = code;
    }
}

static void load_paces(struct judge *judge)
{
    const struct trace *trace = judge->evidence->trace;
    judge->paces = memory_zeroed(trace->threads.count, sizeof *judge->paces);
    AUTO_QUERY struct query *row =
        store_query(trace->store,
                    "SELECT cpu_s > 0 AND cpu_s < ? * (compute_s + mpi_s + cpu_wait_s)"
                    " FROM trace_thread JOIN thread ON id = thread ORDER BY position",
                    &SQL_REAL(STARVED_BELOW));
    for (size_t n = 0; n < trace->threads.count && query_next(row); n++) {
        const struct past *past = &judge->evidence->pasts[n];
        struct pace *pace = &judge->paces[n];
        pace->on_cpu = 1;
        if (past->sampled_ns > 0) {
            pace->sample_ns = (double)past->sampled_ns / past->sample_count;
            pace->on_cpu = fmin(1, (past->sampled_ns + pace->sample_ns) / (past->gap_ns + 1));
        }
        pace->is_starved = query_integer(row, 0) || pace->on_cpu < STARVED_BELOW;
    }
}

static int by_key(const void *left, const void *right)
{
    const struct item_key *a = left, *b = right;
    return a->group != b->group     ? COMPARE(a->group, b->group)
           : a->thread != b->thread ? COMPARE(a->thread, b->thread)
           : a->side != b->side     ? COMPARE(a->side, b->side)
           : a->site != b->site     ? COMPARE(a->site, b->site)
                                    : COMPARE(a->what, b->what);
}

static void add_entry(struct judge *judge, const struct item *item, struct entry entry)
{
    uint32_t path = judge->evidence->trace->sites.items[entry.site].path;
    struct code code = judge->codes.items[path < judge->codes.count ? path : 0];
    double sign = item->key.side == SIDE_LATE ? 1 : -1;
    entry.function = code.function;
    entry.callers = code.callers;
    entry.thread = item->key.thread;
    entry.ns *= sign;
    entry.visit_ns = item->square_ns2 / item->ns;
    *VECTOR_ADD(&judge->entries.list) = entry;
}

struct samples {
    const struct item *first;
    const struct item *end;
    double ns;
    double count;
};

static struct samples samples_under(const struct judge *judge, struct item_key gap)
{
    const struct item *first = judge->evidence->items.items;
    for (const struct item *high = judge->end; first < high;) {
        const struct item *middle = first + (high - first) / 2;
        if (by_key(&middle->key, &gap) > 0)
            high = middle;
        else
            first = middle + 1;
    }
    struct samples samples = {first, .end = first};
    gap.what = ITEM_CALL;
    for (; samples.end < judge->end && by_key(&samples.end->key, &gap) < 0; samples.end++) {
        samples.ns += samples.end->ns;
        samples.count += samples.end->count;
    }
    return samples;
}

static void divide_gap(struct judge *judge, const struct item *gap, struct samples samples,
                       double ns)
{
    if (ns <= 0)
        return;
    if (samples.ns <= 0) {
        add_entry(judge, gap, (struct entry){TIME_COMPUTE, .ns = ns});
        return;
    }
    double scale = ns / samples.ns;
    for (const struct item *sample = samples.first; sample < samples.end; sample++) {
        // Where the total is known, a site that has nearly all the samples leaves little doubt.
        double doubt =
            judge->paces[gap->key.thread].is_starved ? 1 : 1 - sample->count / (samples.count + 1);
        add_entry(judge, gap,
                  (struct entry){TIME_COMPUTE, .site = sample->key.what, .ns = scale * sample->ns,
                                 .variance_ns2 = scale * scale * sample->square_ns2 * doubt});
    }
}

// The gap's length is exact and its samples are few, so they count only if they tell of something
// other than the thread's usual pace.
static double watched_cpu_ns(const struct pace *pace, const struct item *gap, double sampled_ns)
{
    double usual_ns = pace->on_cpu * gap->watched_ns;
    double variance_ns2 = pace->sample_ns * fmin(gap->watched_ns, gap->count * pace->sample_ns / 4);
    bool is_unusual = fabs(sampled_ns - usual_ns) > 2 * sqrt(variance_ns2) + pace->sample_ns;
    return pace->sample_ns > 0 && (is_unusual || (pace->is_starved && sampled_ns > 0))
               ? fmin(sampled_ns, gap->watched_ns)
               : usual_ns;
}

static void add_gap(struct judge *judge, const struct item *gap)
{
    const struct pace *pace = &judge->paces[gap->key.thread];
    struct samples own = samples_under(judge, gap->key), usual = {0};
    if (gap->ns >= SMALLEST_GAP * judge->evidence->groups.items[gap->key.group].walked_ns)
        usual = samples_under(judge,
                              (struct item_key){WHOLE_RUN, gap->key.thread, .site = gap->key.site});
    double watched_ns = watched_cpu_ns(pace, gap, own.ns);
    double unwatched_ns = pace->on_cpu * (gap->ns - gap->watched_ns);
    divide_gap(judge, gap, own.count ? own : usual, watched_ns);
    divide_gap(judge, gap, usual, unwatched_ns);
    if (gap->key.side == SIDE_LATE)
        judge->roles[gap->key.thread].idle_ns += gap->ns - watched_ns - unwatched_ns;
}

static void add_call(struct judge *judge, const struct item *call)
{
    bool is_mpi = judge->evidence->trace->sites.items[call->key.site].is_mpi;
    // MPI has no samples to tell a slow call from one that lay waiting for a core.
    bool is_idle = is_mpi ? judge->paces[call->key.thread].is_starved
                          : judge->evidence->is_meeting[call->key.site];
    if (!is_idle)
        add_entry(judge, call,
                  (struct entry){is_mpi ? TIME_MPI : TIME_OTHER_CALL, .site = call->key.site,
                                 .ns = call->ns});
    else if (call->key.side == SIDE_LATE)
        judge->roles[call->key.thread].idle_ns += call->ns;
}

static void add_item(struct judge *judge, const struct item *item)
{
    struct role *role = &judge->roles[item->key.thread];
    if (item->key.what == ITEM_GAP) {
        add_gap(judge, item);
    } else if (item->key.what == ITEM_CALL) {
        add_call(judge, item);
    } else if (item->key.what == ITEM_LOST) {
        add_entry(judge, item, (struct entry){TIME_LOST, .ns = item->ns});
    } else if (item->key.what == ITEM_ARRIVAL && item->count > role->arrivals) {
        role->arrivals = item->count;
        role->late_site = item->key.site;
    }
}

static bool begins_thread(const struct item *item, const struct item *first)
{
    return item == first || item[-1].key.thread != item->key.thread;
}

static double idle_total_ns(const struct judge *judge, const struct item *first,
                            const struct item *end)
{
    double idle_ns = 0;
    for (const struct item *item = first; item < end; item++)
        if (begins_thread(item, first))
            idle_ns += fmax(0, judge->roles[item->key.thread].idle_ns);
    return idle_ns;
}

// What no code answers for goes to the threads that stood idle, or else to the late one.
static void add_rest(const struct judge *judge, const struct item *first, const struct item *end,
                     struct shares *shares, double rest)
{
    const struct group *group = &judge->evidence->groups.items[first->key.group];
    double idle_ns = idle_total_ns(judge, first, end);
    if (idle_ns < rest * group->walked_ns / 2) {
        *VECTOR_ADD(&shares->list) = (struct share){group->key.late, .part = rest};
        return;
    }
    for (const struct item *item = first; item < end; item++) {
        double own_ns = judge->roles[item->key.thread].idle_ns;
        if (own_ns > 0 && begins_thread(item, first))
            *VECTOR_ADD(&shares->list) =
                (struct share){item->key.thread, .part = rest * own_ns / idle_ns};
    }
}

static double time_taken_ns(const struct judge *judge, const struct share *share)
{
    return share->is_compute ? share->part / judge->paces[share->thread].on_cpu : share->part;
}

static void judge_group(struct judge *judge, const struct item *first, const struct item *end,
                        struct shares *shares)
{
    const struct group *group = &judge->evidence->groups.items[first->key.group];
    judge->entries.list.count = 0;
    for (const struct item *item = first; item < end; item++)
        add_item(judge, item);
    bool is_idle = idle_total_ns(judge, first, end) > group->walked_ns / 4;
    excess_find(&judge->entries, is_idle ? BOLDNESS_IF_IDLE : BOLDNESS, shares);
    double total_ns = 0;
    VECTOR_EACH (share, &shares->list)
        total_ns += time_taken_ns(judge, share);
    VECTOR_EACH (share, &shares->list)
        share->part = time_taken_ns(judge, share) / fmax(total_ns, group->walked_ns);
    if (total_ns < group->walked_ns)
        add_rest(judge, first, end, shares, 1 - total_ns / group->walked_ns);
    VECTOR_EACH (share, &shares->list)
        if (share->thread != NO_THREAD)
            share->late_site = judge->roles[share->thread].late_site;
    for (const struct item *item = first; item < end; item++)
        judge->roles[item->key.thread] = (struct role){0};
}

struct shares *shares_of_groups(struct evidence *evidence)
{
    struct shares *shares = memory_zeroed(evidence->groups.count, sizeof *shares);
    struct judge judge = {.evidence = evidence};
    load_codes(&judge);
    load_paces(&judge);
    judge.roles = memory_zeroed(evidence->trace->threads.count, sizeof *judge.roles);
    judge.entries.lines = memory_zeroed(evidence->trace->sites.count, sizeof(struct line_sum));
    judge.entries.threads = memory_zeroed(evidence->trace->threads.count, sizeof(struct sum));
    VECTOR_SORT(&evidence->items, by_key);
    for (size_t first = 0, end = 0; first < evidence->items.count; first = end) {
        const struct item *items = evidence->items.items;
        uint32_t group = items[first].key.group;
        judge.end = items + evidence->items.count;
        while (end < evidence->items.count && items[end].key.group == group)
            end++;
        if (group != WHOLE_RUN)
            judge_group(&judge, &items[first], &items[end], &shares[group]);
    }
    // A few tiny waits may never have been walked.
    for (size_t n = 0; n < evidence->groups.count; n++)
        if (!shares[n].list.count)
            *VECTOR_ADD(&shares[n].list) = (struct share){NO_THREAD, .part = 1};
    free(judge.codes.items);
    free(judge.paces);
    free(judge.roles);
    free(judge.entries.list.items);
    free(judge.entries.lines);
    free(judge.entries.threads);
    return shares;
}
