// Finds the waits at barriers among the threads of a process: OpenMP's, and pthread_barrier_wait.
#pragma once

#include "trace/sweep.h"

struct team_waits {
    const struct trace *trace;
    struct team_member *members;     // For each thread.
    struct open_barriers *processes; // For each process.
};

void team_waits_init(struct team_waits *waits, const struct trace *trace);
void team_waits_deinit(struct team_waits *waits);
void team_waits_see_part(struct team_waits *waits, const struct edge *edge,
                         const struct part *part);

// Fills in the wait of a barrier at the edge that leaves it.
static inline void team_waits_see(struct team_waits *waits, const struct edge *edge)
{
    const struct part *part = edge->event->part_count ? edge->event->parts : NULL;
    if (part && (part->type == PART_BARRIER || part->type == PART_TEAM))
        team_waits_see_part(waits, edge, part);
}
