#include "runtime/heap/ranges.h"

#include "runtime/sys.h"
#include "runtime/table.h"

#include <sys/mman.h>

struct entry {
    struct raw_heap_range *shown;
    struct heap_site *site;
};

static struct table table;
static struct raw_heap_range *unused; // Each has the next as its `start`.

// From the highest address down, which is the order in which Linux gives them out.
static struct {
    struct entry *items;
    size_t count;
    size_t capacity;
} mapped;

void ranges_start(void)
{
    table = TABLE_OF(RAW_HEAP_RANGES, 0, struct raw_heap_range, RAW_HEAP_RANGE_FIXED);
    unused = NULL;
    mapped.items = NULL;
    mapped.count = mapped.capacity = 0;
}

struct raw_heap_range *ranges_show(enum raw_range_kind kind, uintptr_t start, uintptr_t end)
{
    struct raw_heap_range *shown = unused ? unused : table_add(&table, &(struct raw_heap_range){0});
    if (!shown)
        return NULL;
    unused = (struct raw_heap_range *)shown->start;
    shown->start = start;
    shown->end = end;
    __atomic_store_n(&shown->kind, kind, __ATOMIC_RELEASE);
    return shown;
}

void ranges_hide(struct raw_heap_range *shown)
{
    __atomic_store_n(&shown->kind, RAW_RANGE_UNUSED, __ATOMIC_SEQ_CST);
    shown->start = (uintptr_t)unused;
    shown->end = 0;
    unused = shown;
}

// The place of the highest range that starts below the address.
static size_t first_below(uintptr_t address)
{
    size_t low = 0, high = mapped.count;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (mapped.items[middle].shown->start < address)
            high = middle;
        else
            low = middle + 1;
    }
    return low;
}

static bool make_room(void)
{
    size_t bytes = mapped.capacity * sizeof *mapped.items, more_bytes = 2 * bytes + ARCH_PAGE_BYTES;
    if (mapped.count < mapped.capacity)
        return true;
    void *items = bytes ? sys_pointer(SYS(mremap, mapped.items, bytes, more_bytes, MREMAP_MAYMOVE))
                        : sys_map(more_bytes);
    if (!items)
        return false;
    mapped.items = items;
    mapped.capacity = more_bytes / sizeof *mapped.items;
    return true;
}

bool ranges_add(struct range range)
{
    struct entry entry = {
        make_room() ? ranges_show(RAW_RANGE_MAPPED, range.start, range.end) : NULL, range.site};
    if (!entry.shown)
        return false;
    for (size_t place = first_below(range.start); place <= mapped.count; place++) {
        struct entry next = mapped.items[place];
        mapped.items[place] = entry;
        entry = next;
    }
    mapped.count++;
    return true;
}

static void remove_at(size_t place)
{
    ranges_hide(mapped.items[place].shown);
    for (mapped.count--; place < mapped.count; place++)
        mapped.items[place] = mapped.items[place + 1];
}

struct range ranges_cut(uintptr_t start, uintptr_t end)
{
    size_t place = first_below(end);
    if (place == mapped.count || mapped.items[place].shown->end <= start)
        return (struct range){0};
    struct raw_heap_range *shown = mapped.items[place].shown;
    struct range whole = {shown->start, shown->end, mapped.items[place].site};
    struct range piece = {whole.start > start ? whole.start : start,
                          whole.end < end ? whole.end : end, whole.site};
    if (piece.start > whole.start)
        shown->end = piece.start;
    else if (piece.end < whole.end)
        shown->start = piece.end;
    else
        remove_at(place);
    if (piece.start > whole.start && piece.end < whole.end)
        ranges_add((struct range){piece.end, whole.end, whole.site});
    return piece;
}
