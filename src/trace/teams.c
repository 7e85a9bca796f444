#include "trace/teams.h"

// One that some thread is in. So a process never has more of them than threads.
struct barrier {
    uint64_t number, request; // As in its parts.
    uint32_t arrived_count;
    uint32_t inside_count; // The place is free if this is 0.
    uint32_t last_thread;
    int64_t last_ns;
};

struct open_barriers {
    VECTOR(struct barrier) all;
};

struct team_member {
    uint64_t run;          // Of the region that it was last seen in, or 0.
    int64_t away_ns;       // Since when it has been at no barrier.
    uint64_t passed_count; // Of that run's barriers.
    bool is_waiting;
    size_t barrier; // The place of the one that it is in.
};

void team_waits_init(struct team_waits *waits, const struct trace *trace)
{
    *waits = (struct team_waits){trace, memory_zeroed(trace->threads.count, sizeof *waits->members),
                                 memory_zeroed(trace->processes.count, sizeof *waits->processes)};
}

void team_waits_deinit(struct team_waits *waits)
{
    for (size_t n = 0; n < waits->trace->processes.count; n++)
        free(waits->processes[n].all.items);
    free(waits->processes);
    free(waits->members);
}

// A pthread barrier that is made anew at the same address counts from 0 again, so one that is full
// takes no more.
static struct barrier *barrier_for(struct open_barriers *open, const struct part *part)
{
    struct barrier *vacant = NULL;
    VECTOR_EACH (barrier, &open->all) {
        if (!barrier->inside_count)
            vacant = barrier;
        else if (barrier->number == part->number && barrier->request == part->request &&
                 barrier->arrived_count < (uint32_t)part->tag)
            return barrier;
    }
    vacant = vacant ? vacant : VECTOR_ADD(&open->all);
    *vacant = (struct barrier){.number = part->number, .request = part->request};
    return vacant;
}

static size_t arrive(struct open_barriers *open, const struct edge *edge, const struct part *part)
{
    struct barrier *barrier = barrier_for(open, part);
    barrier->arrived_count++;
    barrier->inside_count++;
    barrier->last_thread = edge->thread;
    barrier->last_ns = edge->at_ns;
    return barrier - open->all.items;
}

// The member of the team that has kept away from its barriers the longest, or NO_THREAD. Where one
// thread makes tasks and the others wait for them, it is that one.
static uint32_t longest_away(const struct team_waits *waits, const struct edge *edge,
                             const struct part *barrier)
{
    const struct trace *trace = waits->trace;
    const struct trace_process *process =
        &trace->processes.items[trace->threads.items[edge->thread].process];
    uint32_t found = NO_THREAD;
    for (uint32_t n = 0; n < process->thread_count; n++) {
        uint32_t thread = process->first_thread + n;
        const struct team_member *member = &waits->members[thread];
        if (member->run == barrier->number && member->passed_count <= barrier->request &&
            !member->is_waiting && trace->threads.items[thread].to_ns >= edge->at_ns &&
            (found == NO_THREAD || member->away_ns < waits->members[found].away_ns))
            found = thread;
    }
    return found;
}

static void leave(const struct team_waits *waits, struct open_barriers *open,
                  const struct edge *edge, const struct part *part)
{
    struct event *event = edge->event;
    struct barrier *barrier = NULL;
    if (!(part->flags & PART_IS_INTERRUPTED)) {
        barrier = &open->all.items[waits->members[edge->thread].barrier];
        barrier->inside_count--;
    }
    struct wait wait = {part->peer == PART_ANY ? PATTERN_WAIT_AT_BARRIER : PATTERN_OPENMP_BARRIER,
                        NO_THREAD, event->enter_ns, .to_ns = event->leave_ns};
    if (barrier && barrier->arrived_count >= (uint32_t)part->tag) {
        wait.cause = barrier->last_thread;
        wait.to_ns = barrier->last_ns;
    } else if (!(event->flags & EVENT_UNFINISHED)) {
        wait.cause = longest_away(waits, edge, part);
    }
    wait.lost_ns = wait.to_ns - wait.from_ns;
    if (wait.lost_ns > 0)
        event->wait = wait;
}

void team_waits_see_part(struct team_waits *waits, const struct edge *edge, const struct part *part)
{
    struct team_member *member = &waits->members[edge->thread];
    struct open_barriers *open =
        &waits->processes[waits->trace->threads.items[edge->thread].process];
    bool is_barrier = part->type == PART_BARRIER && edge->event->type == EVENT_CALL;
    if (is_barrier && edge->is_leave)
        leave(waits, open, edge, part);
    else if (is_barrier && !(part->flags & PART_IS_INTERRUPTED))
        member->barrier = arrive(open, edge, part);
    if (part->peer != PART_ANY) {
        member->run = edge->event->type == EVENT_TEAM_END ? 0 : part->number;
        member->passed_count = part->request + (is_barrier && !(part->flags & PART_IS_INTERRUPTED));
    }
    member->is_waiting = !edge->is_leave;
    member->away_ns = edge->at_ns;
}
