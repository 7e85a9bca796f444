// Goes through all the tapes of a trace at once, in order of time.
#pragma once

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

struct sweep {
    struct sweep_tape *tapes;
    size_t tape_count;
    VECTOR(struct sweep_turn) heap;
    bool has_begun;
};

// The tapes lie in `store`. Those of samples are left out unless they are wanted.
void sweep_init(struct sweep *sweep, const struct trace *trace, struct store *store,
                bool wants_samples);
void sweep_deinit(struct sweep *sweep);
bool sweep_next(struct sweep *sweep, struct edge *edge);
