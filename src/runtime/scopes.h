// Which library's definition a caller would reach without the runtime. All but scope_is_runtime
// take the loader's lock.
#pragma once

#include "runtime/objects.h"

// The runtime's own, which the linker provides: its first byte, and the end of its code.
extern const char __ehdr_start[] __attribute__((visibility("hidden")));
extern const char __etext[] __attribute__((visibility("hidden")));

static inline bool scope_is_runtime(const void *address)
{
    return (uintptr_t)address >= (uintptr_t)__ehdr_start && (uintptr_t)address < (uintptr_t)__etext;
}

struct object scope_object_at(const void *address);
// Those that were loaded with the program are never unloaded, and everyone sees them first.
bool scope_is_initial(const void *address);

// The first definition in the object at `user` and the libraries that it needs, or NULL.
void *scope_symbol(const void *user, const char *name);
// Whether the object is among those.
bool scope_has(const void *user, struct object object);
// The first definition, but for the runtime's, in the libraries that are not RTLD_LOCAL; or NULL.
void *scope_global_symbol(const char *name);
// The library to which the loader has so far bound any such call of the object at `user`; or none.
struct object scope_bound_by(const void *user, bool (*is_wanted)(const char *name));
