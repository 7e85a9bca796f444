// A typed array that grows. A zeroed vector is empty.
#pragma once

#include "base/memory.h"

#include <string.h>

#define VECTOR(type)                                          \
    struct {                                                  \
        type *items; /* NOLINT(bugprone-macro-parentheses) */ \
        size_t count;                                         \
        size_t capacity;                                      \
    }

// Frees the array, but nothing that its items point to.
#define AUTO_VECTOR AUTO_FREE

// Appends a zeroed item and yields its address, which holds until the vector next grows.
#define VECTOR_ADD(vector)                                                                    \
    ({                                                                                        \
        __auto_type vector_ = (vector);                                                       \
        vector_->items = vector_make_room(vector_->items, vector_->count, &vector_->capacity, \
                                          sizeof *vector_->items);                            \
        &vector_->items[vector_->count++];                                                    \
    })

// Declares `item`, which points at each item in turn.
// NOLINTBEGIN(bugprone-macro-parentheses)
#define VECTOR_EACH(item, vector)                                                              \
    for (__auto_type item = (vector)->items; item && item < (vector)->items + (vector)->count; \
         item++)
// NOLINTEND(bugprone-macro-parentheses)

#define VECTOR_SORT(vector, compare)                                                             \
    ((vector)->count ? qsort((vector)->items, (vector)->count, sizeof *(vector)->items, compare) \
                     : (void)0)

// For comparison functions: negative, zero or positive as `a` is below, at or above `b`.
#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))

__attribute__((returns_nonnull)) static inline void *vector_make_room(void *items, size_t count,
                                                                      size_t *capacity, size_t size)
{
    if (count == *capacity) {
        *capacity = count ? 2 * count : 8;
        items = memory_resize(items, *capacity, size);
    }
    memset((char *)items + count * size, 0, size);
    return items;
}
