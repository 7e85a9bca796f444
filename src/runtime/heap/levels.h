// A heap lane's memory of one space over time: when a site gets a level, and in which table
// (record/heap.h).
#pragma once

#include "runtime/heap/heap_site.h"
#include "runtime/table.h"
#include "runtime/wrapper.h"

// A minute of 16 sites that keep changing.
enum { RECENT_PAGES = 32 };

// The two tables, which the spaces share.
struct level_tables {
    struct table lasting;
    struct table recent;
    struct raw_page *recent_pages[RECENT_PAGES];
    uint64_t recent_count; // Of all that were ever written.
};

struct levels {
    struct level_tables *tables;
    struct raw_heap_lane *record;
    enum raw_space space;
    struct heap_site *changed; // Since the last levels.
    struct heap_site *owed;    // Those with a recent level that the lasting table lacks.
    struct raw_heap_level owed_highest;
    uint64_t due_ns;
    uint64_t lasting_due_ns;
};

void level_tables_init(struct level_tables *tables, uint32_t lane);
void levels_init(struct levels *levels, struct level_tables *tables, struct raw_heap_lane *record,
                 enum raw_space space);

// Reads the clock, before a change that deserves its own moment.
void levels_advance(struct levels *levels, int64_t new_total_bytes);

static inline void levels_note_change(struct levels *levels, struct heap_site *site,
                                      int64_t held_bytes)
{
    site->raw.held_bytes = held_bytes;
    site->raw.held_ns = levels->record->changed_ns[levels->space];
    if (UNLIKELY(!site->next_changed)) {
        site->next_changed = levels->changed ? levels->changed : site; // The last points at itself.
        levels->changed = site;
    }
}
