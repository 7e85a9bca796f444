#include "runtime/openmp/team_events.h"

#include "runtime/notes.h"

enum { RUN_COUNT_BITS = 40 };

// From a team and a thread's number to the `struct raw_last_wait *` of the latest such worker.
static struct notes workers;

// The table outlives a fork.
HOT struct raw_last_wait **worker_of(const struct team *team, uint32_t number)
{
    return notes_get(&workers, (uintptr_t)team ^ recording.id, number, sizeof(void *));
}

HOT struct part part_of(const struct level *member, enum part_type type)
{
    return (struct part){
        type, .peer = (int32_t)member->part->number, .tag = (int32_t)member->part->team_size,
        .request = type == PART_BARRIER ? member->stretch : 0, .number = member->run};
}

HOT void add_edge(struct lane *lane, enum event_type type, struct call_break at)
{
    const struct level *member = nesting_top(&lane->nesting);
    if (!at.owns_lane || !lane->tracer.is_on)
        return;
    struct part part = part_of(member, PART_TEAM);
    tracer_add_part(lane, &part);
    tracer_add_instant(lane, type, member->part->node, at.now_ns);
}

void team_events_open(struct lane *lane, struct team *team)
{
    team->run = ((uint64_t)lane->tracer.lane << RUN_COUNT_BITS) + ++lane->nesting.run_count;
    nesting_top(&lane->nesting)->fork_site =
        lane->tracer.is_on ? lane->ledger.record->open_cost : 0;
    if (lane->tracer.is_on)
        tracer_drop(lane);
}

// Only now is the team's size known.
HOT void add_fork(struct lane *lane, uint32_t site, struct call_break at)
{
    uint64_t opened_ns = lane->tracer.record->entered_ns;
    add_edge(lane, EVENT_TEAM_BEGIN, (struct call_break){opened_ns, at.owns_lane});
    if (at.owns_lane && lane->tracer.is_on)
        tracer_add_call(lane, site, opened_ns, at.now_ns);
}

void team_events_enter(struct lane *lane, struct call_break at)
{
    struct level *member = nesting_top(&lane->nesting);
    member->run = member->team->run;
    if (!member->part->number && member->fork_site)
        add_fork(lane, member->fork_site, at);
    else
        add_edge(lane, EVENT_TEAM_BEGIN, at);
    struct raw_last_wait *own = &lane->ledger.record->last_wait;
    struct raw_last_wait **known =
        member->part->number ? worker_of(member->team, member->part->number) : NULL;
    if (known && *known != own)
        *known = own;
}

// The region's barrier has ordered the workers' stores before these loads.
void team_events_close(struct lane *lane, struct call_break at)
{
    const struct level *leader = nesting_top(&lane->nesting);
    for (uint32_t number = 1; number < leader->part->team_size; number++) {
        struct raw_last_wait **known = worker_of(leader->team, number);
        if (!known || !*known)
            continue;
        __atomic_store_n(&(*known)->closed_ns, at.now_ns, __ATOMIC_RELAXED);
        __atomic_store_n(&(*known)->closed_run, leader->run, __ATOMIC_RELEASE);
    }
    add_edge(lane, EVENT_TEAM_END, at);
}

HOT bool is_in_wait(const struct lane *lane, const struct level *level)
{
    return level->wait && lane->call.cost == level->wait && lane->call.frame == held_call_frame;
}

void team_events_begin_wait(struct lane *lane)
{
    const struct level *level = nesting_top(&lane->nesting);
    if (!is_in_wait(lane, level) || !lane->tracer.is_on)
        return;
    if (level->doing == RAW_DOING_NOTHING)
        lane->tracer.ending |= TRACER_IDLES;
    if (!level->part || level->doing < RAW_DOING_BARRIER)
        return;
    if (level->doing == RAW_DOING_NOTHING) {
        if (!level->last_barrier)
            return;
        struct raw_last_wait *last = &lane->ledger.record->last_wait;
        last->cost = table_id_of(level->last_barrier, sizeof *level->last_barrier);
        last->node = level->part->node;
    }
    struct part part = part_of(level->member, PART_BARRIER);
    tracer_intend(lane, 0, &part);
}

HOT bool is_short(const struct lane *lane)
{
    return clock_now_ns(&lane->ledger.clock) <
           lane->tracer.record->entered_ns + SHORTEST_TRACED_WAIT_NS;
}

// However short a thread's last stay at a barrier is, it tells when the thread came.
void team_events_end_wait(struct lane *lane, bool passed_barrier)
{
    struct level *level = nesting_top(&lane->nesting);
    struct raw_lane_trace *record = lane->tracer.record;
    if (level->doing == RAW_DOING_LOCK) {
        contention_end(is_in_wait(lane, level) ? lane : NULL, level->lock_wait);
        level->lock_wait.lock = 0;
        return;
    }
    if (!is_in_wait(lane, level) || !lane->tracer.is_on)
        return;
    if (!passed_barrier && is_short(lane)) {
        tracer_drop(lane);
    } else if (record->intends[0]) {
        record->intended[0].flags = passed_barrier ? 0 : PART_IS_INTERRUPTED;
        if (level->doing != RAW_DOING_NOTHING)
            tracer_add_part(lane, &record->intended[0]);
    }
}

void team_events_end_idle(struct lane *lane, uint64_t enter_ns, uint64_t leave_ns)
{
    const struct raw_last_wait *last = &lane->ledger.record->last_wait;
    const struct part *barrier = &lane->tracer.record->intended[0];
    if (!lane->tracer.record->intends[0])
        return;
    // A worker may end, or join another team, just before thread 0 has closed the region.
    uint64_t closed_ns = raw_last_wait_end_ns(last, barrier);
    leave_ns = closed_ns && closed_ns < leave_ns ? closed_ns : leave_ns;
    tracer_add_part(lane, barrier);
    tracer_add_call(lane, last->cost, enter_ns, leave_ns);
    if (barrier->flags & PART_IS_INTERRUPTED)
        return;
    struct part team = raw_team_of_barrier(barrier);
    tracer_add_part(lane, &team);
    tracer_add_instant(lane, EVENT_TEAM_END, last->node, leave_ns);
}
