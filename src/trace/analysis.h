// From the tapes as the threads left them to those of the run file, and the tables of waits.sql.
#pragma once

#include "trace/progress.h"
#include "trace/trace.h"

// `run` has the tables of trace.sql but for the tapes, which lie in `unlinked`.
struct error *trace_analyse(struct store *run, struct store *unlinked,
                            const struct progress_report *progress);
