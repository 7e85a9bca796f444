// What the commands say to the user, apart from reports.
#pragma once

#include "base/error.h"

#include <getopt.h>
#include <stdbool.h>

// Writes "assay: FORMAT" and a newline to standard error, in one piece. Control characters other
// than newlines, as a file's name may hold, are shown as '?'.
PRINTF_LIKE(1) void say(const char *format, ...);

// Says the error and destroys it. Returns EXIT_ASSAY_FAILED, or 0 if there is no error.
int exit_status_of(struct error *error);

// Writes to standard output, and fails if not all of it arrived.
struct error *print(const char *text);

// getopt_long, with errors as values. `letters` must begin with ":", or with "+:" to stop at the
// first word that is no option. argv[0] is the command's name. Gives -1 after the last option.
struct error *option_next(int argc, char **argv, const char *letters, const struct option *options,
                          int *out);

// Whether `typed` looks like a slip of the hand for `name`.
bool is_misspelling(const char *typed, const char *name);
