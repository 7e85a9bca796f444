// Keeps the registers of some samples, from which the merge learns what memory a loop walks and
// whether it meets subnormal numbers. Safe in a signal handler.
#pragma once

#include "record/process.h"
#include "runtime/table.h"

#include <ucontext.h>

struct snapshots {
    struct table table;
    uint32_t sample_count;
    uint32_t next_pair; // The serial of the sample that begins it.
};

void snapshots_init(struct snapshots *snapshots, uint32_t lane);
// `cost` is where the sample was counted, or NULL.
void snapshots_take(struct snapshots *snapshots, const struct raw_cost *cost,
                    const ucontext_t *context);
