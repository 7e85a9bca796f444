// Finds who held the lock that a thread waited for.
#pragma once

#include "trace/sweep.h"

struct lock_waits {
    const struct trace *trace;
    struct lock_waiter *waiters; // For each thread.
};

void lock_waits_init(struct lock_waits *waits, const struct trace *trace);
void lock_waits_deinit(struct lock_waits *waits);
void lock_waits_see_part(struct lock_waits *waits, const struct edge *edge,
                         const struct part *part);

// Fills in the wait of a call with a PART_LOCK at the edge that leaves it. All of the call is lost,
// and the cause is the last thread that let the lock go meanwhile.
static inline void lock_waits_see(struct lock_waits *waits, const struct edge *edge)
{
    const struct part *part = edge->event->part_count ? edge->event->parts : NULL;
    if (part && (part->type == PART_LOCK || part->type == PART_UNLOCK))
        lock_waits_see_part(waits, edge, part);
}
