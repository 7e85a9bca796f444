#pragma once

#include "record/job.h"

// Why the batch job that this process is part of is being ended. A cancelled job and one that is
// out of time get the same signals, so this asks Slurm, and waits two seconds at most for the
// answer.
enum raw_cause scheduler_cause(void);
