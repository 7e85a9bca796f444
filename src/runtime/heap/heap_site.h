#pragma once

#include "record/heap.h"

// A lane's account of one call path. It lies in the record, where a reader skips all but `raw`.
struct heap_site {
    _Alignas(16) struct raw_heap_site raw;
    struct heap_site *origin; // The site whose blocks it accounts for: itself, or another lane's.
    int64_t freed_elsewhere_bytes; // Other lanes add to this.
    // These are for levels.c. A site that is in neither of its lists has NULL.
    struct heap_site *next_changed;
    struct heap_site *next_owed;
    int64_t level_bytes; // The last that any lane gave it.
    int64_t highest_level_bytes;
};
