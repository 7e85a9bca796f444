// Where a thread is bound, and where it runs. Launchers, MPI, OpenMP and the program itself all
// bind threads, at any time and by several calls, so the kernel is asked at each sample.
#pragma once

#include "record/cores.h"
#include "runtime/table.h"

// Begins zeroed.
struct placement {
    struct table visits;
    struct raw_visit *visit_of_cpu[RAW_MOST_CPUS];
};

struct lane;
// For the handler of a sample.
void placement_note(struct lane *lane);
