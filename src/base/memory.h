// Allocation outside the runtime. None of these returns NULL: with no memory left, assay ends with
// its own failure status and the raw records stay for another try.
#pragma once

#include <stddef.h>
#include <stdlib.h>

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

// Calls `function(&variable)` when the variable goes out of scope.
#define AUTO(function) __attribute__((cleanup(function)))
#define AUTO_FREE AUTO(memory_release)

// Gives up ownership: yields the pointer and leaves NULL in its place.
#define TAKE(pointer)                         \
    ({                                        \
        __typeof__(pointer) taken_ = pointer; \
        (pointer) = NULL;                     \
        taken_;                               \
    })

// For a library that could not allocate.
_Noreturn void memory_ran_out(void);
__attribute__((returns_nonnull)) void *memory_zeroed(size_t count, size_t size);
__attribute__((returns_nonnull)) void *memory_resize(void *block, size_t count, size_t size);
__attribute__((returns_nonnull)) char *string_copy(const char *string);

static inline void memory_release(void *pointer_to_block)
{
    free(*(void **)pointer_to_block);
}
