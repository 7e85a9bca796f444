// Goes through all the tapes of a trace at once, in order of time.
#pragma once

#include "trace/progress.h"
#include "trace/tape.h"

#define AUTO_SWEEP AUTO(sweep_deinit)

// Every event gives two edges, even one with no length. At the same moment those that enter come
// first, as far as each tape's own order allows.
struct edge {
    uint32_t thread;
    bool is_leave;
    int64_t at_ns;
    // The same for both edges. It may be changed, but for its times, and lasts until the edge after
    // the one that leaves.
    struct event *event;
};

struct sweep_turn {
    uint64_t key; // Twice the time of the tape's next edge, plus one if that leaves.
    size_t tape;
};

// Gives the true time of a thread's reading of its clock.
struct correction {
    int64_t (*true_ns)(const void *context, uint32_t thread, int64_t at_ns);
    const void *context;
};

struct sweep {
    struct sweep_tape *tapes;
    size_t tape_count;
    VECTOR(struct sweep_turn) heap;
    bool has_begun; // The first turn has been given out.
    struct correction correction;
    int64_t end_ns;
    uint64_t report_count;
};

// The tapes lie in `store`. Those of samples are left out unless they are wanted.
void sweep_init(struct sweep *sweep, const struct trace *trace, struct store *store,
                bool wants_samples);
// The same for `count` threads that follow one another.
void sweep_init_threads(struct sweep *sweep, const struct trace *trace, struct store *store,
                        bool wants_samples, uint32_t first, size_t count);
void sweep_deinit(struct sweep *sweep);
bool sweep_next(struct sweep *sweep, struct edge *edge);

// To be called for each edge. It passes on a few.
void sweep_report(struct sweep *sweep, const struct progress_report *progress, const char *stage);

// Before the first edge: has all times corrected. A zeroed correction does nothing.
void sweep_correct(struct sweep *sweep, struct correction correction);
// In a corrected sweep, for an edge that leaves: it comes again, so much later. The events that it
// then overlaps are cut short.
void sweep_hold_back(struct sweep *sweep, int64_t delay_ns);
// How long the last edge has been held back in all.
int64_t sweep_held_ns(const struct sweep *sweep);
