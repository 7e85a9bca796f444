// From the evidence to the causes of each group of waits.
#pragma once

#include "trace/blame_excess.h"

// Gives an array with the shares of each group, whose parts add up to 1. The caller frees it and
// its lists. Nothing can be added to the evidence afterwards.
struct shares *shares_of_groups(struct evidence *evidence);
