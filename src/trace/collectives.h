// Brings the members' calls of each collective together, by its number on its communicator.
#pragma once

#include "base/pair_map.h"
#include "base/recycler.h"
#include "trace/leftovers.h"

struct collectives {
    const struct trace *trace;
    struct leftovers *leftovers;
    const struct order_watcher *watcher; // Or NULL.
    uint32_t paused_threads;             // At the moment. The caller keeps this and the next.
    bool has_paused;
    RECYCLER(struct collective) all;
    struct pair_map numbers;  // (communicator and more, number) → a collective.
    struct pair_map requests; // (process, request) → a collective.
    struct collective_thread {
        uint32_t blocking;     // The collective of the open call, if that has no request.
        uint32_t communicator; // The last that it used,
        int32_t position;      // and its position there.
    } * threads;
    VECTOR(int64_t) known_ns; // For each roster: until when all of it is recorded; 0 if not asked.
    VECTOR(struct blocked_member) blocked;
};

void collectives_init(struct collectives *collectives, const struct trace *trace,
                      struct leftovers *leftovers);
void collectives_deinit(struct collectives *collectives);

// For a PART_COLLECTIVE, as its call is entered.
void collectives_begin(struct collectives *collectives, const struct part *part,
                       struct arrival arrival);
// For that part, or one that ends a request, as its call is left.
void collectives_end(struct collectives *collectives, uint32_t thread, const struct event *event,
                     const struct part *part, struct needs *needs);
// Whether the part ends a collective that cannot end before some member who has not been seen yet.
bool collectives_is_early(struct collectives *collectives, uint32_t thread,
                          const struct event *event, const struct part *part);
// Adds what is left to the leftovers.
void collectives_finish(struct collectives *collectives);
