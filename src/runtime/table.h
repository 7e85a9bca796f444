// Appending to one table of the record, from one thread at a time. Safe in a signal handler.
#pragma once

#include "record/page.h"

struct table {
    enum raw_table kind;
    uint32_t lane;
    uint32_t item_bytes;
    uint32_t fixed_bytes;
    struct raw_page *page; // The last.
};

#define TABLE_OF(kind, lane, type, fixed) ((struct table){kind, lane, sizeof(type), fixed, NULL})

// Seals and stores a copy of the item. Gives its place in the record, or NULL if there is no room.
void *table_add(struct table *table, const void *item);

// The id of an item that lies in the record.
static inline uint32_t table_id_of(const void *item, size_t item_bytes)
{
    const struct raw_page *page = (const void *)((uintptr_t)item & -(uintptr_t)RAW_PAGE_BYTES);
    return page->first +
           (uint32_t)((const unsigned char *)item - page->items) / (uint32_t)item_bytes + 1;
}
