// Brings the clocks of different nodes together, by offset and drift, from the messages that passed
// between them. Whatever would still end before its cause is held back in the sweep.
#pragma once

#include "trace/clock_fit.h"
#include "trace/sweep.h"

#define AUTO_CLOCKS AUTO(clocks_deinit)

struct clock {
    double ahead_s[CLOCK_PIECES + 1]; // At the pieces' edges, by its own reading.
    double error_s;                   // Infinite if nothing ties it from both sides.
    int64_t shifted_ns;
};

struct clocks {
    struct trace *trace;
    struct clock *all; // NULL if the job had only one.
    double end_s;
    int64_t slack_ns; // No error of theirs can explain that a call ends earlier by more.
};

// Sweeps the tapes once, unless there is only one clock.
void clocks_init(struct clocks *clocks, struct trace *trace, struct store *tapes,
                 const struct progress_report *progress);
void clocks_deinit(struct clocks *clocks);

// What corrects a sweep's times. It also corrects the threads' own, so it is asked for once.
struct correction clocks_correct(struct clocks *clocks);
// For an edge that leaves too early: puts it off a little, or gives false if it is past saving.
bool clocks_hold_back(struct clocks *clocks, struct sweep *sweep, const struct edge *edge);

// Writes `trace_clock`, and the corrected times of `trace_thread`.
void clocks_store(const struct clocks *clocks);
