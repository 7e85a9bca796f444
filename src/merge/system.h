// Tells the code that comes with the machine from the user's own.
#pragma once

#include <stdbool.h>

// The C library, MPI, a compiler's run time and the like, wherever it is installed.
bool system_is_run_time(const char *module_path);
// Those, and all that lies in the system's own folders of libraries.
bool system_has_module(const char *path);
bool system_has_source(const char *path);
