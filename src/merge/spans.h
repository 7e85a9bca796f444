// Between which moments a lane's events are known, and what its record tells beyond the last one
// in its pages. Moments are on the node's clock.
#pragma once

#include "merge/lane.h"

struct span {
    int64_t from_ns;
    int64_t to_ns;
    int64_t end_ns;     // Of the thread, or of its record.
    const char *cut_by; // As in `trace_thread`.
};

enum { SPAN_MOST_LAST_EVENTS = 3 };

struct last_events {
    size_t count;
    struct event events[SPAN_MOST_LAST_EVENTS];
    struct part parts[RAW_INTENDED_PARTS];
};

// A moment of the job, or the start of the process if that is later.
int64_t span_moment_ns(const struct process *process, double at_s);
// As far as can be told without the events. They may reach further.
struct span span_of(const struct job *job, const struct lane *lane);
// Has no effect if the span ends by then.
void span_cut(struct span *span, int64_t at_ns, const char *cause);
// Why the record was read while it was still being written, as a `cut_by`; or NULL.
const char *span_cause_of_haste(const struct job *job, const struct process *process);
// The open polls and the call that never returned, if they follow an event that ended at `last_ns`.
// They are raw events, and no more to be trusted than those.
void span_last_events(const struct span *span, const struct lane *lane, int64_t last_ns,
                      struct last_events *out);
