// Stores the sizes of messages and transfers, and the durations of MPI calls.
#pragma once

#include "merge/lane.h"

// Each says whether all that it was given could be true, and leaves out what could not.
bool histograms_store_sizes(struct store *store, const struct lane *lane);
bool histograms_store_durations(struct store *store, const struct lane *lane,
                                const struct raw_durations *durations, int64_t path);
