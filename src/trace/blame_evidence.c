#include "trace/blame_evidence.h"

#include <math.h>

enum {
    // A step of a walk is worth this much waiting. Shorter waits are walked by lot, and weigh more.
    STEP_WORTH_NS = 1000,
    SHORTEST_WALK = 8,
    LONGEST_WALK_IN_HISTORIES = 4,
    // Past this many items, only what is a good part of its group's time gets a new one.
    PLENTY_OF_ITEMS = 1 << 19,
};

struct walk {
    struct evidence *evidence;
    uint32_t group;
    uint32_t waiter;
    double weight;
};

struct route {
    enum side side;
    uint32_t thread;
    int64_t at_ns;
    size_t step;     // The one that holds the moment before `at_ns`; past the last in an open gap.
    bool has_jumped; // And has not moved since.
};

// NULL if there is no room for so small a one.
static struct item *item_of(struct evidence *evidence, struct item_key key, double ns)
{
    bool may_add =
        evidence->items.count < PLENTY_OF_ITEMS ||
        (key.group != WHOLE_RUN && ns * GOOD_PARTS >= evidence->groups.items[key.group].walked_ns);
    size_t number = may_add ? numbering_add(&evidence->item_keys, &key, sizeof key)
                            : numbering_find(&evidence->item_keys, &key, sizeof key);
    if (number == evidence->items.count)
        VECTOR_ADD(&evidence->items)->key = key;
    return number == NUMBERING_NONE ? NULL : &evidence->items.items[number];
}

void evidence_add_samples(struct evidence *evidence, struct item_key gap, uint32_t thread,
                          int64_t from_ns, int64_t to_ns)
{
    const struct history *samples = &evidence->pasts[thread].samples;
    for (size_t n = history_after(samples, from_ns); n < samples->steps.count; n++) {
        const struct step *sample = &samples->steps.items[n];
        if (sample->to_ns > to_ns)
            break;
        gap.what = sample->site;
        struct item *item = item_of(evidence, gap, sample->inside_ns);
        if (item) {
            item->ns += sample->inside_ns;
            item->count++;
            item->square_ns2 += (double)sample->inside_ns * sample->inside_ns;
        }
    }
}

uint32_t evidence_site_at(const struct evidence *evidence, uint32_t thread, int64_t at_ns)
{
    const struct history *calls = &evidence->pasts[thread].calls;
    size_t step = history_after(calls, at_ns - 1);
    return step < calls->steps.count ? calls->steps.items[step].site : 0;
}

static struct item *add_time(const struct walk *walk, const struct route *route, uint32_t site,
                             uint32_t what, double ns)
{
    struct evidence *evidence = walk->evidence;
    struct item_key key = {walk->group, route->thread, route->side, site, what};
    // In a large job a group's waiters count as one, or its items would follow their number.
    if (route->side == SIDE_EARLY && route->thread == walk->waiter &&
        evidence->trace->threads.count > LARGE_JOB)
        key.thread = evidence->groups.items[walk->group].first_waiter;
    struct item *item = ns > 0 ? item_of(evidence, key, ns * walk->weight) : NULL;
    if (item) {
        item->ns += ns * walk->weight;
        item->count += walk->weight;
        item->square_ns2 += ns * ns * walk->weight;
    }
    return item;
}

static void move_to(const struct walk *walk, struct route *route, uint32_t thread)
{
    route->thread = thread;
    route->step = history_after(&walk->evidence->pasts[thread].calls, route->at_ns - 1);
    if (route->side == SIDE_LATE)
        add_time(walk, route, evidence_site_at(walk->evidence, thread, route->at_ns), ITEM_ARRIVAL,
                 1);
}

static double overlap_ns(int64_t from_ns, int64_t to_ns, int64_t other_from_ns, int64_t other_to_ns)
{
    int64_t ns = (to_ns < other_to_ns ? to_ns : other_to_ns) -
                 (from_ns > other_from_ns ? from_ns : other_from_ns);
    return ns > 0 ? ns : 0;
}

// Adds what the step holds between `from_ns` and the route's moment.
static void add_step(const struct walk *walk, const struct route *route, const struct step *step,
                     int64_t start_ns, int64_t from_ns)
{
    double length_ns = route->at_ns - from_ns, inside_ns, lost_ns;
    if (step->is_spread) {
        inside_ns = step->inside_ns * length_ns / (step->to_ns - start_ns);
        lost_ns = step->lost_ns * length_ns / (step->to_ns - start_ns);
    } else {
        int64_t busy_ns = step->to_ns - step->inside_ns;
        inside_ns = overlap_ns(from_ns, route->at_ns, busy_ns, step->to_ns);
        lost_ns = overlap_ns(from_ns, route->at_ns, busy_ns - step->lost_ns, busy_ns);
    }
    add_time(walk, route, step->site, ITEM_CALL, inside_ns);
    add_time(walk, route, 0, ITEM_LOST, lost_ns);
    double gap_ns = length_ns - inside_ns - lost_ns;
    struct item *gap = add_time(walk, route, step->site, ITEM_GAP, gap_ns);
    if (gap && walk->weight == 1) {
        gap->watched_ns += gap_ns;
        evidence_add_samples(walk->evidence, gap->key, route->thread, from_ns, route->at_ns);
    }
}

// Goes back by one step or one jump, but not past `floor_ns`.
static void step_back(const struct walk *walk, struct route *route, int64_t floor_ns)
{
    const struct history *calls = &walk->evidence->pasts[route->thread].calls;
    struct step step = route->step < calls->steps.count
                           ? calls->steps.items[route->step]
                           : (struct step){route->at_ns, .cause = NO_THREAD};
    // Two threads may each seem to end the other's wait at the same moment.
    if (step.cause != NO_THREAD && step.to_ns == route->at_ns && !route->has_jumped) {
        move_to(walk, route, step.cause);
        route->has_jumped = true;
        return;
    }
    int64_t start_ns = history_start_of(calls, route->step);
    int64_t from_ns = start_ns > floor_ns ? start_ns : floor_ns;
    if (from_ns < route->at_ns)
        add_step(walk, route, &step, start_ns, from_ns);
    route->at_ns = from_ns;
    route->step -= from_ns == start_ns && route->step;
    route->has_jumped = false;
}

// Walks until the routes meet, and gives the number of steps.
static uint32_t walk_back(const struct walk *walk, struct route late, struct route early,
                          bool is_compared)
{
    size_t limit = LONGEST_WALK_IN_HISTORIES * walk->evidence->pasts->calls.limit;
    uint32_t length = 0;
    for (; length < limit; length++) {
        bool is_together = late.thread == early.thread || !is_compared;
        if (late.at_ns == early.at_ns && (is_together || !late.at_ns))
            return length;
        if (late.at_ns >= early.at_ns)
            step_back(walk, &late, is_together ? early.at_ns : 0);
        else
            step_back(walk, &early, is_together ? late.at_ns : 0);
    }
    // What one route has covered and the other not must not pass for an excess.
    add_time(walk, &late, 0, ITEM_LOST, late.at_ns - early.at_ns);
    add_time(walk, &early, 0, ITEM_LOST, early.at_ns - late.at_ns);
    return length;
}

void evidence_add_wait(struct evidence *evidence, uint32_t group_number, uint32_t waiter,
                       const struct event *event)
{
    const struct wait *wait = &event->wait;
    struct group *group = &evidence->groups.items[group_number];
    double worth_ns = STEP_WORTH_NS * (double)(SHORTEST_WALK + group->walk_length);
    if (wait->lost_ns < worth_ns && blame_chance(&evidence->seed) * worth_ns >= wait->lost_ns)
        return;
    struct walk walk = {evidence, group_number, waiter, fmax(1, worth_ns / wait->lost_ns)};
    group->walked_ns += walk.weight * wait->lost_ns;

    // All that the holder of a lock does keeps others waiting, whatever they did before.
    bool is_compared = wait->pattern != PATTERN_LOCK;
    struct route late = {SIDE_LATE, .at_ns = wait->to_ns};
    struct route early = {SIDE_EARLY,
                          .at_ns = event->enter_ns < wait->to_ns ? event->enter_ns : wait->to_ns};
    move_to(&walk, &late, wait->cause);
    move_to(&walk, &early, waiter);
    group->walk_length = (3 * group->walk_length + walk_back(&walk, late, early, is_compared)) / 4;
}
