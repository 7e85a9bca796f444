#pragma once

#include "record/heap.h"

// A lane's account of one call path. It lies in the record, where a reader skips all but `raw`.
struct heap_site {
    _Alignas(16) struct raw_heap_site raw;
    // These are for levels.c. A site that is in neither of its lists has NULL.
    struct heap_site *next_changed;
    struct heap_site *next_owed;
    int64_t level_bytes; // Its last level.
    int64_t highest_level_bytes;
};
