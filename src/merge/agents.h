// What the agents saw of the processes' memory.
#pragma once

#include "merge/bins.h"
#include "merge/tables.h"

#define AUTO_POLLS AUTO_VECTOR

struct polls {
    VECTOR(struct raw_poll) all;
};

// Those of both of an agent's tables, in order of time.
struct polls polls_of(const struct tables *agent);

// Gives each process its peak, and its resident memory in the middle of each bin.
void agents_read_memory(struct job *job, const struct bins *bins);
