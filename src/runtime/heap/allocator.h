// Whose malloc the wrappers forward to.
#pragma once

#include <stdbool.h>
#include <stdint.h>

extern struct allocator {
    // It is not the C library, and these go to it too.
    bool has_new;
    bool has_reallocarray;
} allocator __attribute__((visibility("hidden")));

// Finds it, and names it in the record.
void allocator_start(void);
// A call has reached the wrappers, perhaps by way of a malloc that comes before them.
void allocator_note_call(void);

// Whether the address is in the code of a library that defines malloc.
bool allocator_has_code(uintptr_t address);
