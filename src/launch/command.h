// What the words of a command say about the job that it will start.
#pragma once

#include "base/error.h"
#include "base/vector.h"

#include <stdbool.h>

#define AUTO_COMMAND AUTO(command_deinit)

struct command {
    bool has_launcher;
    int rank_count;          // As the launcher's options give it, or 0.
    VECTOR(char *) programs; // The files of the user's own programs; several in an MPMD job.
};

// Launchers have too many options to know them all, so this is a guess. It names the run and
// explains missing data, and never decides what is run.
void command_init(struct command *command, char *const *words);
void command_deinit(struct command *command);

// The file that a shell would run for this word, as a new string; or NULL, with errno set.
char *program_find(const char *word);
