// Memory for a measured call to use until it ends. It is kept by the lane, so it takes none of the
// program's stack and outlives no thread.
#pragma once

#include "runtime/mpi/intercept.h"

// A call may hold one piece for each.
enum mpi_scratch_use { FOR_HANDLING, FOR_TRACING };

// NULL if there is no memory.
void *mpi_scratch_take(const struct mpi_visit *visit, enum mpi_scratch_use use, size_t bytes);
void mpi_scratch_give_back(void *memory);
