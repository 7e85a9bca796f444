// One perf event of one thread, with no descriptor: a mapping keeps it alive, and all that is known
// of it is read from there. Safe in a signal handler.
#pragma once

#include "record/counters.h"

struct perf_event_mmap_page;

enum gauge_kind {
    // The kernel writes a record for each event, so the length of all records is the count.
    GAUGE_TALLY,
    // A tally of every so many events, which also raises the sampling signal.
    GAUGE_BELL,
    // Now and then the kernel writes down the count and the program's instruction. It raises no
    // signal, which a hardware counter's late interrupt could bring into a system call.
    GAUGE_LOG,
};

// A zeroed gauge is closed.
struct gauge {
    struct perf_event_mmap_page *page;
    enum gauge_kind kind;
};

struct gauge_reading {
    uint64_t count;
    uint64_t enabled_ns; // These two are 0 in a tally, which never takes turns.
    uint64_t running_ns;
    uintptr_t pc; // In an entry of a log, unless entries were lost before it; else 0.
};

// For the calling thread. `period` is a bell's. Gives 0, or an obstacle (record/counters.h).
uint32_t gauge_open(struct gauge *gauge, enum gauge_kind kind, const struct counter_order *order,
                    uint64_t period);
void gauge_close(struct gauge *gauge);

// The count of a tally or a bell.
uint64_t gauge_tally(const struct gauge *gauge);
// Takes the oldest entry out of a log. False if there is none.
bool gauge_take(struct gauge *gauge, struct gauge_reading *out);
// The latest that can be known. For a log of another thread's, that may be one entry behind; for
// the caller's own it may take a short sleep.
struct gauge_reading gauge_read(const struct gauge *gauge, bool is_own);

// Makes an event raise the sampling signal in the calling thread.
bool perf_signal_this_thread(long event);
