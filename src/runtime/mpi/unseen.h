// What MPI did while recording was paused. Messages are matched by their order, so one that crosses
// the edge of a pause would else put all later ones of its tag out of step.
#pragma once

#include "record/event.h"

struct lane;

// Counts a message: `part` is a PART_UNSEEN_SENDS or a PART_UNSEEN_RECEIVES.
void mpi_unseen_count(const struct part *part);
// Keeps the end of a request whose start was recorded.
void mpi_unseen_keep(const struct part *part);
// Says in the record that something could not be counted.
void mpi_unseen_lose(void);

bool mpi_unseen_has_any(void);
// Adds all of that as parts, for the EVENT_PAUSE that is about to be written.
void mpi_trace_resume(struct lane *lane);
