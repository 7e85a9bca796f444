// The stage of a sweep that finds out, for each MPI call, which calls of other threads it needed.
#pragma once

#include "trace/collectives.h"
#include "trace/messages.h"
#include "trace/sweep.h"

#define AUTO_MATCHING AUTO(matching_deinit)

// It points into itself, and must stay where it is.
struct matching {
    struct leftovers leftovers;
    struct messages messages;
    struct collectives collectives;
    uint64_t event_count;
    uint64_t call_count;
};

// The watcher may be NULL.
void matching_init(struct matching *matching, const struct trace *trace,
                   const struct order_watcher *watcher);
void matching_deinit(struct matching *matching);

void matching_enter(struct matching *matching, const struct edge *edge, int64_t ideal_ns);
struct needs matching_leave(struct matching *matching, const struct edge *edge);
// Whether the call cannot have ended yet, so that some clock must be off.
bool matching_is_early(struct matching *matching, const struct edge *edge);

// Writes `trace_total` and `unmatched`.
void matching_store(struct matching *matching);
