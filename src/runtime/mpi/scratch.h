#pragma once

#include "runtime/call.h"

// Memory for a measured call to use until it ends, or NULL. It belongs to the lane, so it takes
// none of the program's stack, and neither a longjmp nor the end of a thread can leak it.
void *mpi_scratch(struct call call, size_t bytes);
