#include "trace/blame.h"

#include "trace/blame_rows.h"
#include "trace/blame_shares.h"

enum {
    // Histories are shorter in a large job. All are powers of two.
    STEPS_IN_ALL = 1 << 20,
    FEWEST_STEPS = 128,
    MOST_STEPS = 1024,
    SAMPLES_PER_STEP = 8,
    // Past this many losses a waiter's new cause must be a good part of all its waiting so far.
    PLENTY_OF_LOSSES = 1 << 19,
    SHORTCUT_COUNT = 8,
    LONGEST_RELAY = 8, // Steps.
};

struct shortcut {
    struct group_key key;
    uint32_t loss;
};

struct follower {
    struct shortcut shortcuts[SHORTCUT_COUNT];
    int64_t lost_ns;
    int64_t counted_ns; // Its samples up to here are under WHOLE_RUN.
    bool has_new_samples;
};

// The parallel region that a process began last.
struct fork {
    uint64_t team;
    uint32_t master;
    int64_t at_ns;
};

struct blame {
    struct evidence evidence;
    struct follower *followers; // By thread.
    struct fork *forks;         // By process.
    struct numbering group_keys;
    struct numbering loss_keys;
    VECTOR(struct loss) losses;
};

struct blame *blame_create(const struct trace *trace)
{
    size_t count = trace->threads.count, limit = MOST_STEPS;
    while (limit > FEWEST_STEPS && limit * count > STEPS_IN_ALL)
        limit /= 2;
    struct blame *blame = memory_zeroed(1, sizeof *blame);
    blame->evidence = (struct evidence){trace, .pasts = memory_zeroed(count, sizeof(struct past))};
    blame->evidence.is_meeting = memory_zeroed(trace->sites.count, sizeof(bool));
    blame->followers = memory_zeroed(count, sizeof *blame->followers);
    blame->forks = memory_zeroed(trace->processes.count, sizeof *blame->forks);
    for (size_t n = 0; n < count; n++) {
        struct past *past = &blame->evidence.pasts[n];
        past->calls = history_of_at_most(limit);
        past->samples = history_of_at_most(limit * SAMPLES_PER_STEP * limit / MOST_STEPS);
        const struct trace_thread *thread = &trace->threads.items[n];
        // A later thread's route begins in that of its process's first.
        uint32_t first = trace->processes.items[thread->process].first_thread;
        bool is_later = trace->threads.items[first].from_ns < thread->from_ns;
        history_add(&past->calls, (struct step){thread->from_ns, .lost_ns = thread->from_ns,
                                                .cause = is_later ? first : NO_THREAD});
    }
    return blame;
}

void blame_destroy(struct blame *blame)
{
    struct evidence *evidence = &blame->evidence;
    for (size_t n = 0; n < evidence->trace->threads.count; n++) {
        free(evidence->pasts[n].calls.steps.items);
        free(evidence->pasts[n].samples.steps.items);
    }
    free(evidence->pasts);
    free(evidence->is_meeting);
    free(evidence->groups.items);
    numbering_deinit(&evidence->item_keys);
    free(evidence->items.items);
    free(blame->followers);
    free(blame->forks);
    numbering_deinit(&blame->group_keys);
    numbering_deinit(&blame->loss_keys);
    free(blame->losses.items);
    free(blame);
}

static uint32_t group_of(struct blame *blame, struct group_key key, uint32_t waiter)
{
    size_t number = numbering_add(&blame->group_keys, &key, sizeof key);
    if (number == blame->evidence.groups.count)
        *VECTOR_ADD(&blame->evidence.groups) = (struct group){key, .first_waiter = waiter};
    return number;
}

static uint32_t find_loss(struct blame *blame, uint32_t thread, struct group_key key, int64_t ns)
{
    const struct trace *trace = blame->evidence.trace;
    struct loss loss = {
        {trace_rank_of(trace, thread), trace->sites.items[key.site].path, key.pattern},
        .group = group_of(blame, key, thread)};
    size_t length = offsetof(struct loss, ns);
    if (blame->losses.count >= PLENTY_OF_LOSSES &&
        ns * GOOD_PARTS < blame->followers[thread].lost_ns &&
        numbering_find(&blame->loss_keys, &loss, length) == NUMBERING_NONE)
        loss.group = group_of(blame, (struct group_key){.late = NO_THREAD}, thread);
    size_t number = numbering_add(&blame->loss_keys, &loss, length);
    if (number == blame->losses.count)
        *VECTOR_ADD(&blame->losses) = loss;
    return number;
}

static bool is_same_group(struct group_key a, struct group_key b)
{
    return !((a.late ^ b.late) | (a.late_site ^ b.late_site) | (a.site ^ b.site) |
             (a.pattern ^ b.pattern));
}

static void count_wait(struct blame *blame, uint32_t thread, const struct event *event)
{
    struct evidence *evidence = &blame->evidence;
    struct follower *follower = &blame->followers[thread];
    const struct wait *wait = &event->wait;
    struct group_key key = {wait->cause, 0, event->site, wait->pattern};
    if (wait->cause != NO_THREAD)
        key.late_site = evidence_site_at(evidence, wait->cause, wait->to_ns);
    struct shortcut *shortcut = &follower->shortcuts[(key.site + 3 * key.late) % SHORTCUT_COUNT];
    if (!is_same_group(shortcut->key, key))
        *shortcut = (struct shortcut){key, find_loss(blame, thread, key, wait->lost_ns)};
    struct loss *loss = &blame->losses.items[shortcut->loss];
    loss->ns += wait->lost_ns;
    follower->lost_ns += wait->lost_ns;
    if (evidence->groups.items[loss->group].key.late != NO_THREAD)
        evidence_add_wait(evidence, loss->group, thread, event);
}

// A route down a chain of thousands of ranks would be too long to walk. So a large job skips the
// late thread if that did little but pass on a wait of its own, and counts its time as unknown.
static void skip_relay(const struct evidence *evidence, struct history *calls)
{
    struct step *wait = &calls->steps.items[calls->steps.count - 1];
    const struct history *relay = &evidence->pasts[wait->cause].calls;
    size_t end = history_after(relay, wait->to_ns);
    for (size_t n = end; n-- > 0 && end - n <= LONGEST_RELAY;) {
        struct step link = relay->steps.items[n];
        int64_t skipped_ns = wait->to_ns - link.to_ns;
        if (skipped_ns * GOOD_PARTS > wait->lost_ns)
            return;
        if (link.cause != NO_THREAD) {
            struct step skipped = {wait->to_ns, 0, skipped_ns, wait->site, .cause = NO_THREAD};
            *wait = (struct step){link.to_ns, 0, wait->lost_ns - skipped_ns, wait->site,
                                  .cause = link.cause};
            history_add(calls, skipped);
            return;
        }
    }
}

// Divides the call, which is the last step, where its wait ends.
static void link_wait(struct evidence *evidence, uint32_t thread, const struct event *event)
{
    struct history *calls = &evidence->pasts[thread].calls;
    const struct wait *wait = &event->wait;
    struct step *call = &calls->steps.items[calls->steps.count - 1];
    int64_t late_ns = event->enter_ns - wait->to_ns;
    // After polls, the thread may have been busy long past the moment that it waited for.
    if (late_ns > wait->lost_ns || call->to_ns != event->leave_ns)
        return;
    int64_t lost_ns = late_ns > 0 ? 0 : -late_ns < call->inside_ns ? -late_ns : call->inside_ns;
    struct step rest = {call->to_ns, call->inside_ns - lost_ns, 0, call->site, .cause = NO_THREAD};
    *call =
        (struct step){rest.to_ns - rest.inside_ns, 0, lost_ns, call->site, .cause = wait->cause};
    if (evidence->trace->threads.count > LARGE_JOB && wait->cause != NO_THREAD)
        skip_relay(evidence, calls);
    if (rest.inside_ns)
        history_add(calls, rest);
}

// A worker's route begins in its master's, whatever it did between two regions.
static void begin_team(struct blame *blame, uint32_t thread, const struct event *event,
                       const struct part *team)
{
    const struct trace *trace = blame->evidence.trace;
    uint32_t process = trace->threads.items[thread].process;
    struct fork fork = blame->forks[process];
    if (team->peer == 0) {
        blame->forks[process] = (struct fork){team->number, thread, event->enter_ns};
        return;
    }
    if (fork.team != team->number || !fork.at_ns)
        fork = (struct fork){.master = trace->processes.items[process].first_thread,
                             .at_ns = event->enter_ns};
    struct history *calls = &blame->evidence.pasts[thread].calls;
    calls->steps.count = history_after(calls, fork.at_ns - 1);
    int64_t idle_ns = fork.at_ns - history_start_of(calls, calls->steps.count);
    history_add(calls, (struct step){fork.at_ns, .lost_ns = idle_ns, .cause = fork.master});
    if (event->enter_ns > fork.at_ns)
        history_add(calls, (struct step){event->enter_ns, .cause = NO_THREAD});
}

static void enter(struct blame *blame, uint32_t thread, const struct event *event)
{
    struct past *past = &blame->evidence.pasts[thread];
    struct history *calls = &past->calls;
    int64_t from_ns = history_start_of(calls, calls->steps.count);
    if (event->leave_ns <= from_ns)
        return;
    int64_t length_ns = event->leave_ns - (event->enter_ns > from_ns ? event->enter_ns : from_ns);
    struct step step = {event->leave_ns, length_ns, 0, event->site, .cause = NO_THREAD};
    if (event->type == EVENT_PAUSE) {
        step = (struct step){event->leave_ns, 0, length_ns, 0, .cause = NO_THREAD};
    } else if (event->type == EVENT_POLLS) {
        if (event->enter_ns > from_ns)
            history_add(calls,
                        (struct step){event->enter_ns, 0, 0, event->site, .cause = NO_THREAD});
        step.inside_ns = event->inside_ns < length_ns ? event->inside_ns : length_ns;
        step.is_spread = true;
    }
    past->gap_ns += step.to_ns - from_ns - step.inside_ns - step.lost_ns;
    // Ranks start at different times and are in step after this, whatever they did before.
    if (blame->evidence.trace->sites.items[event->site].role == SITE_STARTS_MPI) {
        calls->steps.count = 0;
        step.inside_ns = 0;
        step.lost_ns = step.to_ns;
    }
    history_add(calls, step);
}

static void leave(struct blame *blame, uint32_t thread, const struct event *event)
{
    struct follower *follower = &blame->followers[thread];
    if (follower->has_new_samples) {
        evidence_add_samples(&blame->evidence,
                             (struct item_key){WHOLE_RUN, thread, .site = event->site}, thread,
                             follower->counted_ns, event->leave_ns);
        follower->counted_ns = event->leave_ns;
        follower->has_new_samples = false;
    }
    if (event->part_count &&
        (event->parts->type == PART_BARRIER || event->parts->type == PART_LOCK))
        blame->evidence.is_meeting[event->site] = true;
    if (event->wait.pattern != PATTERN_NONE && event->wait.lost_ns > 0) {
        count_wait(blame, thread, event);
        if (event->type == EVENT_CALL)
            link_wait(&blame->evidence, thread, event);
    }
}

static void add_sample(struct blame *blame, uint32_t thread, const struct event *event)
{
    struct past *past = &blame->evidence.pasts[thread];
    history_add(&past->samples, (struct step){event->enter_ns, event->inside_ns, 0, event->site,
                                              .cause = NO_THREAD});
    past->sampled_ns += event->inside_ns;
    past->sample_count++;
    blame->followers[thread].has_new_samples = true;
}

void blame_see(struct blame *blame, const struct edge *edge)
{
    const struct event *event = edge->event;
    if (event->type == EVENT_CALL || event->type == EVENT_POLLS || event->type == EVENT_PAUSE) {
        if (edge->is_leave)
            leave(blame, edge->thread, event);
        else
            enter(blame, edge->thread, event);
    } else if (event->type == EVENT_SAMPLE && !edge->is_leave && event->site) {
        add_sample(blame, edge->thread, event);
    } else if (event->type == EVENT_TEAM_BEGIN && !edge->is_leave) {
        EVENT_EACH_PART (part, event)
            if (part->type == PART_TEAM)
                begin_team(blame, edge->thread, event, part);
    }
}

void blame_write(struct blame *blame)
{
    AUTO_FREE struct shares *shares = shares_of_groups(&blame->evidence);
    blame_write_rows(&blame->evidence, shares, blame->losses.items, blame->losses.count);
    for (size_t n = 0; n < blame->evidence.groups.count; n++)
        free(shares[n].list.items);
}
