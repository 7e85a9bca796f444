// What a call needed of other threads before it could end.
#pragma once

#include "trace/trace.h"

// A thread enters a call.
struct arrival {
    uint32_t thread; // NO_THREAD if it has not.
    uint32_t site;
    int64_t at_ns;
    int64_t ideal_ns; // When it would have on an ideal network (ideal.h).
};

#define NO_ARRIVAL ((struct arrival){.thread = NO_THREAD})

struct need {
    enum pattern pattern; // PATTERN_NONE if there was none.
    uint32_t thread;      // NO_THREAD if it never came.
    int64_t at_ns;
    bool could_be_polled; // It was for a request or a probe.
};

// The latest of each sort. A zeroed one is of a call that needed nothing.
struct needs {
    struct need receiver;
    struct need other;
    int64_t ideal_ns;
};

static inline void needs_add(struct needs *needs, enum pattern pattern, struct arrival arrival,
                             bool could_be_polled)
{
    struct need *need = pattern == PATTERN_LATE_RECEIVER ? &needs->receiver : &needs->other;
    if (!need->pattern || arrival.at_ns > need->at_ns)
        *need = (struct need){pattern, arrival.thread, arrival.at_ns, could_be_polled};
    if (arrival.ideal_ns > needs->ideal_ns)
        needs->ideal_ns = arrival.ideal_ns;
}

// Stands for whoever had not come when an unfinished call's record ends, or else their own.
static inline struct arrival arrival_never(const struct event *event, int64_t known_ns)
{
    return (struct arrival){NO_THREAD,
                            .at_ns = known_ns < event->leave_ns ? known_ns : event->leave_ns};
}

// Told that an arrival came before the end of another thread's call. `was_blocked` says that the
// call lasted as if it had waited for just that.
struct order_watcher {
    void (*saw)(void *context, struct arrival earlier, uint32_t thread, int64_t leave_ns,
                bool was_blocked);
    void *context;
};

// Nothing but waiting makes a call with so little data last so long.
static inline bool was_blocked(const struct event *event, uint64_t bytes)
{
    return event->leave_ns - event->enter_ns >= 100000 && bytes <= 16384 && event->part_count <= 3;
}
