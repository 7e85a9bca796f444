// The critical path: the chain of work, from thread to thread, that decided how long the run took.
// It is found backwards on the run file's tapes, so everything is given latest first.
//
// It ends where the last rank reaches MPI_Finalize or else ends; or where the events of a rank were
// first cut off, as nobody knows who waited for that rank afterwards. It has holes where nothing
// was recorded: in pauses, and between the programs of a rank.
#pragma once

#include "trace/trace.h"

struct critical_segment {
    uint32_t thread;
    int64_t from_ns;
    int64_t to_ns;
};

// A part of a segment that lies within one event, or between two.
struct critical_piece {
    struct critical_segment span;
    int64_t call_ns;     // How much of it was spent in calls at `site`.
    uint32_t site;       // Of the event that it lies in or follows,
    uint32_t later_site; // and of the next. Either may be 0. Within polls both are the polls'.
};

// Damage ends a walk early, and is a failure of the trace's store.
void critical_each_segment(const struct trace *trace,
                           void (*visit)(void *context, const struct critical_segment *segment),
                           void *context);
void critical_each_piece(const struct trace *trace,
                         void (*visit)(void *context, const struct critical_piece *piece),
                         void *context);
