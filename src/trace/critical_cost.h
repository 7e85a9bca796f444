// The profile of the critical path.
#pragma once

#include "trace/trace.h"

// Fills `critical_cost` from the tapes in the trace's store. The rows add up to the path's length.
// For a long trace it also fills `critical_tick`.
void critical_cost_write(const struct trace *trace);
