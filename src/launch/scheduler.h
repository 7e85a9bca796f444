#pragma once

#include "record/job.h"

// Why the job with these raw records was ended. A cancelled job and one that is out of time get the
// same signals, so this asks Slurm, and waits two seconds at most for the answer. Slurm forgets a
// job some minutes after its end.
enum raw_cause scheduler_cause(const char *run_folder);

struct scheduler_answer {
    enum raw_cause cause;
    bool is_over; // All its processes are gone.
};

// For a job whose assay may have been killed before it could ask. All zero if it has an outcome.
struct scheduler_answer scheduler_ask_after(const char *run_folder);
