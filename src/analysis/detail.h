// Which ranks have call paths: all, unless the run was made with `profile --ranks`.
#pragma once

#include "analysis/profile.h"

size_t detail_count(const struct profile *profile);
// The ranks that have call paths, or those that have none.
struct number_set detail_ranks(const struct profile *profile, bool has_paths);
// Those that have them, as name_of_ranks gives it; NULL if that is all or none.
char *detail_name(const struct profile *profile);
// Adds that name, if there is one, to the section's title.
void detail_name_in_title(const struct profile *profile, struct section *section,
                          struct document *document);
