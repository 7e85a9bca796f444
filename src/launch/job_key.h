// How the copies of assay that one launcher started know that they belong together.
#pragma once

#include "launch/plan.h"

// The same in all copies that are to make one run, and in no other. Never 0.
uint64_t job_key(const struct plan *plan);

// The word after `option` in a command line as /proc gives it, or NULL. `words` must end in a NUL.
const char *command_line_value(const char *words, size_t length, const char *option);
