#include "trace/locks.h"

// Of the thread's latest wait.
struct lock_waiter {
    uint64_t lock;
    uint32_t holder;
};

void lock_waits_init(struct lock_waits *waits, const struct trace *trace)
{
    *waits =
        (struct lock_waits){trace, memory_zeroed(trace->threads.count, sizeof *waits->waiters)};
}

void lock_waits_deinit(struct lock_waits *waits)
{
    free(waits->waiters);
}

// A lock's name is its address, which means nothing in another process.
static void let_go(struct lock_waits *waits, uint32_t holder, uint64_t lock)
{
    const struct trace *trace = waits->trace;
    const struct trace_process *process =
        &trace->processes.items[trace->threads.items[holder].process];
    struct lock_waiter *waiters = &waits->waiters[process->first_thread];
    for (uint32_t n = 0; n < process->thread_count; n++)
        if (waiters[n].lock == lock)
            waiters[n].holder = holder;
}

void lock_waits_see_part(struct lock_waits *waits, const struct edge *edge, const struct part *part)
{
    struct event *event = edge->event;
    struct lock_waiter *waiter = &waits->waiters[edge->thread];
    if (part->type == PART_UNLOCK) {
        if (!edge->is_leave)
            let_go(waits, edge->thread, part->number);
    } else if (!edge->is_leave) {
        *waiter = (struct lock_waiter){part->number, NO_THREAD};
    } else if (event->type == EVENT_CALL && event->leave_ns > event->enter_ns) {
        uint32_t cause = event->flags & EVENT_UNFINISHED ? NO_THREAD : waiter->holder;
        event->wait = (struct wait){PATTERN_LOCK, cause, event->enter_ns, event->leave_ns,
                                    event->leave_ns - event->enter_ns};
    }
}
