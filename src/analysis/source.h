// The source code that a run file holds.
#pragma once

#include "analysis/tally.h"

// The text of a path's own line, without its indent, which the document owns; or NULL.
const char *source_of_path(const struct profile *profile, const struct path *path,
                           struct document *document);

// Adds a listing of a file, with the time of each line. `lines` are all sites by line. It has the
// lines in `shown`, or with NULL every line that is stored or has time.
struct section *source_list(const struct profile *profile, const struct tallies *lines,
                            uint32_t file, const struct number_set *shown,
                            struct document *document);
