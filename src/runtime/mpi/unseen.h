// The messages that went by while recording was paused.
#pragma once

struct lane;

// Adds them as parts, for the EVENT_PAUSE that is about to be written.
void mpi_trace_resume(struct lane *lane);
