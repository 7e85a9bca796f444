// Memory summed by the line that answers for it, over call paths and ranks.
#pragma once

#include "analysis/profile.h"
#include "base/numbering.h"

#define AUTO_HOLDERS AUTO(holders_deinit)

struct holder {
    const struct frame *named; // The user's line, or else the most telling function.
    const struct frame *stack; // Of the largest part.
    double amount;
    double held_bytes; // For the caller to use, where the amount is something else.
    struct number_set ranks;
    int top_rank;
    double top_amount; // Of that rank.

    double largest_part;
    int last_rank;
    double last_amount;
};

struct holders {
    struct numbering lines;
    VECTOR(struct holder) all;
};

void holders_deinit(struct holders *holders);
// Takes the parts rank by rank, and a path by its id in the run file. NULL if there is no such
// path.
struct holder *holders_add(struct holders *holders, const struct profile *profile, int64_t path,
                           int rank, double amount);
// The largest first. Nothing may be added after this.
void holders_sort(struct holders *holders);

// Whether this holder is the one that a path would be added to.
bool holder_has_path(const struct holder *holder, const struct profile *profile, int64_t path);
// Such as "grid.f90:12 in grid::refine".
const char *holder_place(const struct holder *holder, struct document *document);
const char *holder_ranks(const struct holder *holder, struct document *document);
