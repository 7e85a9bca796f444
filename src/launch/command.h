// What the words of a command say about the job that it will start.
#pragma once

#include "base/error.h"
#include "base/vector.h"

#include <stdbool.h>

#define AUTO_COMMAND AUTO(command_deinit)

struct command {
    bool has_launcher;
    int rank_count;         // As the launcher's options give it, or 0.
    VECTOR(size_t) options; // The places of the launcher's own options among the words.
    VECTOR(size_t) parts; // The place of the launcher, and of each ":" that begins another program.
    VECTOR(char *) programs; // The files of the user's own programs; several in an MPMD job.
};

// Launchers have too many options to know them all, so this is a guess. It names the run,
// explains missing data and finds the options that forward variables. It never decides what is run.
void command_init(struct command *command, char *const *words);
void command_deinit(struct command *command);

// The file that a shell would run for this word, as a new string; or NULL, with errno set.
char *program_find(const char *word);
