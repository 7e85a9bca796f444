// What one thread has done, in bounded memory: exact for the recent past, and ever coarser before.
#pragma once

#include "base/vector.h"
#include "record/event.h"

// A step begins where the one before it ends, and the first at 0. Its time is a gap between calls,
// then `lost_ns`, then `inside_ns`. In a history of samples only `inside_ns` counts.
struct step {
    int64_t to_ns;
    int64_t inside_ns; // In the call at `site`, and not waiting.
    int64_t lost_ns;   // Waiting, or not recorded.
    uint32_t site;
    uint32_t cause; // The thread whose arrival ended it, or NO_THREAD.
    bool is_spread; // Its three kinds of time take turns, as in polls.
};

struct history {
    VECTOR(struct step) steps;
    size_t limit;
    int64_t fineness; // Steps are joined up to their age over this.
    uint64_t seed;
};

struct history history_of_at_most(size_t limit);
void history_make_room(struct history *history);

static inline void history_add(struct history *history, struct step step)
{
    if (history->steps.count == history->steps.capacity)
        history_make_room(history);
    // Field by field: GCC would build the step on the stack, and stall as it loads it in wide
    // pieces.
    struct step *last = &history->steps.items[history->steps.count++];
    last->to_ns = step.to_ns;
    last->inside_ns = step.inside_ns;
    last->lost_ns = step.lost_ns;
    last->site = step.site;
    last->cause = step.cause;
    last->is_spread = step.is_spread;
}

// The first step that ends after `at_ns`, or the count of steps.
size_t history_after(const struct history *history, int64_t at_ns);

static inline int64_t history_start_of(const struct history *history, size_t step)
{
    return step ? history->steps.items[step - 1].to_ns : 0;
}

// From 0 to below 1, and the same in every run.
static inline double blame_chance(uint64_t *seed)
{
    *seed = *seed * 6364136223846793005U + 1442695040888963407U;
    return (double)(int64_t)(*seed >> 11) * 0x1p-53;
}
