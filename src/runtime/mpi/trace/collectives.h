// The parts of calls that all members of a communicator make.
#pragma once

#include "runtime/mpi/trace/communicators.h"
#include "runtime/mpi/trace/starts.h"

// Runs a blocking or non-blocking call as the communicator's next collective. That may be NULL.
// `root` is as a raw part has it.
int trace_collective(struct mpi_visit *visit, struct mpi_communicator *communicator,
                     enum shape shape, int32_t root);
