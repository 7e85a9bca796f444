// Whose malloc the wrappers forward to.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

extern struct allocator {
    // It is not the C library, and these go to it too.
    bool has_new;
    bool has_reallocarray;
    void *(*malloc)(size_t); // NULL until a call of malloc has reached the wrapper.
    void (*free)(void *);    // Likewise.
} allocator __attribute__((visibility("hidden")));

// Finds it, and names it in the record.
void allocator_start(void);
// For each new site. A malloc that comes before the wrappers may turn out to pass its calls on.
void allocator_note_call(void);

// Whether the address is in the code of a library that defines malloc.
bool allocator_has_code(uintptr_t address);
