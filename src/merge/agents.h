// What the agents saw of the processes' memory.
#pragma once

#include "merge/bins.h"

// Gives each process its peak, and its resident memory in the middle of each bin.
void agents_read_memory(struct job *job, const struct bins *bins);
