// One of the runs that are set side by side.
#pragma once

#include "analysis/profile.h"

struct compared_run {
    char *file; // As the user names it.
    struct store *store;
    struct selection whole_run;
    struct profile profile;
    struct document facts; // What was run, and what is wrong with the record.
    const char *mode;
    char *const *command;
    double rank_count;
    double exit_status; // NAN if unknown, as is the next.
    double wall_s;
    const char *fault; // A sentence on why it may not have done all its work, or NULL.
};

// The run has its file and its store, and owns both. It must not move afterwards.
struct error *compared_run_load(struct compared_run *run);
void compared_run_deinit(struct compared_run *run);

// Of the time for which the main threads wanted a core outside timed calls, the share without one.
double compared_run_starved_share(const struct compared_run *run);
// Whether they ran the same words, but for the folders of files.
bool compared_runs_share_command(const struct compared_run *one, const struct compared_run *other);

// Warns if the run failed, or its record lacks a part.
void compared_run_add_caveats(const struct compared_run *run, struct document *document);
// Takes a message that lasts as long as the document.
void comparison_add_note(struct document *document, const char *message);
// A percentage such as "12%" or "0.4%", without its sign.
const char *comparison_percent(struct document *document, double share);
