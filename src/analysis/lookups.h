// Questions that are asked one at a time, and are no part of the report.
#pragma once

#include "analysis/profile.h"

// The `rows` longest branches of the call tree, from the outermost functions in.
void look_up_tree(const struct profile *profile, size_t rows, struct document *document);
// The same from some functions out. `is_chosen` has a flag for each function of the profile.
void look_up_callers(const struct profile *profile, const bool *is_chosen, size_t rows,
                     struct document *document);
// A source file, with the time of each line.
void look_up_source(const struct profile *profile, uint32_t file, struct document *document);
// The table of nodes, even if there is only one.
void look_up_nodes(const struct profile *profile, struct document *document);
