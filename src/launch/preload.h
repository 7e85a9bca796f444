// Getting the runtime into a program, and the programs that it cannot get into.
#pragma once

#include "base/error.h"

// The runtime that lies beside this program.
struct error *runtime_find(char **out);
// What stands for it in LD_PRELOAD.
const char *runtime_entry(const char *runtime);
// Sets the variables that make the programs that this process starts load the runtime and record.
void runtime_preload(const char *runtime, const char *settings);

enum obstacle {
    OBSTACLE_NONE,
    OBSTACLE_STATIC,     // The programs that it starts can still be measured.
    OBSTACLE_PRIVILEGED, // For these two the loader might complain of the runtime on stderr.
    OBSTACLE_FOREIGN,
};

// What keeps the runtime out of this program, or out of the interpreter of this script.
enum obstacle obstacle_in(const char *program);
// A new sentence: why the program has no data, and what to do. NULL for OBSTACLE_NONE.
char *obstacle_note(enum obstacle obstacle, const char *program);
