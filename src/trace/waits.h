// The stage that turns what a call needed into the time that it lost, and adds up all waits.
#pragma once

#include "base/pair_map.h"
#include "trace/needs.h"
#include "trace/sweep.h"

struct waits {
    const struct trace *trace;
    struct polls { // For each thread, the polls and naps that it has just been in; or zeros.
        int64_t enter_ns;
        int64_t leave_ns;
        int64_t inside_ns;
    } * polls;
    struct pair_map numbers; // (thread, path and pattern) → one more than a place in the next.
    VECTOR(struct wait_total) totals;
};

void waits_init(struct waits *waits, const struct trace *trace);
void waits_deinit(struct waits *waits);

// For an edge that enters EVENT_POLLS. Where there is no time for work between the polls, all of
// their span is within them.
void waits_tighten_polls(struct event *polls);

// These two are for edges that leave. The first, which is not for samples, fills in the event's
// wait.
void waits_find(struct waits *waits, const struct edge *edge, const struct needs *needs);
void waits_count(struct waits *waits, const struct edge *edge);

void waits_store(const struct waits *waits);
