// The regions that a program names: the rows of `region` and `rank_region`.
#pragma once

#include "merge/lane.h"

// Adds the lane's regions to its rank's. Those that are open end with the lane.
void regions_store_lane(const struct lane *lane, struct tables *tables, struct store *store);
