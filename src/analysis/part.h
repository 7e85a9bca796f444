// The report of some of a run's ranks, or of a window of its time.
#pragma once

#include "analysis/questions.h"

bool selection_is_part(const struct selection *selection);

// Whether a question's answer is true of the selection. Those that judge the job, compare it with
// its machine or give advice need all of it.
bool part_can_answer(const struct selection *selection, question *answer);

// Says which part it is, in place of the verdict.
void part_describe(const struct profile *profile, struct document *document);
