#include "runtime/table.h"

#include "runtime/recording.h"

#include <string.h>

void *table_add(struct table *table, const void *item)
{
    struct raw_page *page = table->page;
    if (!page || (page->count + 1) * table->item_bytes > RAW_PAGE_CAPACITY) {
        page = recording_add_page(table->kind, table->lane, page ? page->first + page->count : 0,
                                  table->item_bytes);
        if (!page)
            return NULL;
        table->page = page;
    }
    void *place = memcpy(page->items + page->count * table->item_bytes, item, table->item_bytes);
    raw_seal(place, table->fixed_bytes);
    __atomic_store_n(&page->count, page->count + 1, __ATOMIC_RELEASE);
    return place;
}
