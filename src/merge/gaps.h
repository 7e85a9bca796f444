// Notes on what the runtime could not measure.
#pragma once

#include "merge/job.h"
#include "merge/tables.h"

void gaps_note_process(struct job *job, const struct process *process, struct tables *tables);
// What holds for the job as a whole. `rate_hz` is what the sampler gave, or 0.
void gaps_note_job(struct job *job, double rate_hz, uint64_t sample_count, uint64_t lost_count);
