// From the tapes as the threads left them to those of the run file, and the tables of waits.sql.
#pragma once

#include "trace/trace.h"

struct analysis_options {
    const char *scratch_folder;
    // Called often with the stage's name and how far it has come. May be NULL.
    void (*progress)(void *context, const char *stage, size_t done, size_t total);
    void *context;
};

// `run` has the tables of trace.sql but for the tapes, which lie in `unlinked`.
struct error *trace_analyse(struct store *run, struct store *unlinked,
                            const struct analysis_options *options);
