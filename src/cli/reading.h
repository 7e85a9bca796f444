// What the commands that read a run have in common.
#pragma once

#include "report/report.h"

// The value of --top.
struct error *top_parse(const char *words, size_t *top);

// Refuses a command line that has no word at `optind`, or more than `most` from there on.
struct error *expect_run(int argc, char **argv, int most);

// Renders the report to a file, or with NULL to standard output.
struct error *report_write(struct store *store, const struct report_options *options,
                           const char *path);
