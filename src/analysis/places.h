// Compute by the place in the program that answers for it: a line, or without -g a function.
#pragma once

#include "analysis/tally.h"

struct tallies places_tally(const struct profile *profile, site_chooser *is_chosen,
                            const void *context);
// A copy of the path's stack, which the document owns. Where no line answers, name_of_caller names
// its innermost frame if that is the program's, as befits a stack that ends in no timed call.
struct frame *places_stack(const struct path *path, struct document *document);
