// A script that sets LD_PRELOAD to a library of its own would shut the runtime out of the program
// that it then runs, so the runtime puts itself back: at the end of the list, or at its front to
// wrap the allocator. An environment that has no LD_PRELOAD or no settings is passed on as it is.
#pragma once

#include <stddef.h>

// The size of `room`, in pointers; 1 if there is nothing to do. It is for the caller's stack, the
// one place that is safe after vfork.
size_t preload_room(char **environment);
// The environment to use.
char **preload_keep(char **environment, char **room);
