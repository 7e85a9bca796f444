// The OpenMP functions that the runtime stands in front of, and where each caller's calls go.
#pragma once

#include "runtime/wrapper.h"

// Exports `function` as `name` in a version that is not the default. So only code that was linked
// to an OpenMP runtime finds it, whenever that is loaded; dlsym and weak references do not.
#define EXPORT_AS(function, name, version) __asm__(".symver " #function ", " #name "@" version);
#define VERSIONED_WRAPPER(type, name, version, ...)                            \
    __attribute__((visibility("default"))) type versioned_##name(__VA_ARGS__); \
    EXPORT_AS(versioned_##name, name, version)                                 \
    type versioned_##name(__VA_ARGS__)

struct route {
    word (*function)();
    bool is_llvm; // LLVM's or Intel's runtime, which has libgomp's functions too.
};

struct entry {
    const char *name;
    struct route of_all; // If every caller has the same, for the life of the process.
};

struct route route_follow(struct entry *entry, const void *caller);

// `caller` is any address in the calling library. The first call from there takes the loader's
// lock.
#define ROUTE(name, caller) ROUTE_BY_TEXT(#name, caller)
// Where both runtimes are loaded, only the version tells which of them a call is meant for.
#define ROUTE_IN(name, version, caller) ROUTE_BY_TEXT(#name "@" version, caller)
#define ROUTE_BY_TEXT(text, caller)               \
    ({                                            \
        static struct entry entry_ = {text, {0}}; \
        route_of(&entry_, caller);                \
    })

HOT struct route route_of(struct entry *entry, const void *caller)
{
    return LIKELY(__atomic_load_n(&entry->of_all.function, __ATOMIC_ACQUIRE))
               ? entry->of_all
               : route_follow(entry, caller);
}
