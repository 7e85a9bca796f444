// The critical path in bounded room: which thread it was on at even steps of time.
#pragma once

#include "trace/critical_path.h"

// The walk takes a pass over all tapes. So a trace with more events keeps the ticks of its own.
enum { LONG_TRACE_EVENTS = 400000 };

struct critical_ticks {
    int64_t tick_ns;
    int64_t next_ns;                     // The walk goes backwards.
    VECTOR(struct critical_segment) all; // The thread is the one at the end of each.
};

struct critical_ticks critical_ticks_between(int64_t from_ns, int64_t to_ns);

// For each segment or piece of the path in turn.
static inline void critical_ticks_add(struct critical_ticks *ticks,
                                      const struct critical_segment *span)
{
    for (; ticks->next_ns > span->from_ns; ticks->next_ns -= ticks->tick_ns)
        if (ticks->next_ns <= span->to_ns)
            *VECTOR_ADD(&ticks->all) = (struct critical_segment){
                span->thread, ticks->next_ns - ticks->tick_ns, ticks->next_ns};
}

// By the table `trace_total`.
bool critical_ticks_are_stored(const struct trace *trace);
void critical_ticks_store(const struct trace *trace, const struct critical_ticks *ticks);
struct critical_ticks critical_ticks_load(const struct trace *trace);
