#include "runtime/heap/ranges.h"

#include "runtime/index.h"
#include "runtime/table.h"

// It lies in the record, where a reader skips all but `raw`. The mapped ones form a treap.
struct shown_range {
    struct raw_heap_range raw;
    struct heap_site *site;
    struct shown_range *lower;
    struct shown_range *higher; // Of an unused one, the next unused.
};

static struct table table;
static struct shown_range *unused, *root;

void ranges_start(void)
{
    table = TABLE_OF(RAW_HEAP_RANGES, 0, struct shown_range, RAW_HEAP_RANGE_FIXED);
    unused = root = NULL;
}

struct shown_range *ranges_show(enum raw_range_kind kind, uintptr_t start, uintptr_t end)
{
    struct shown_range *shown = unused ? unused : table_add(&table, &(struct shown_range){0});
    if (!shown)
        return NULL;
    unused = shown->higher;
    shown->raw.start = start;
    shown->raw.end = end;
    __atomic_store_n(&shown->raw.kind, kind, __ATOMIC_RELEASE);
    return shown;
}

void ranges_hide(struct shown_range *shown)
{
    shown->raw.kind = RAW_RANGE_UNUSED;
    shown->higher = unused;
    unused = shown;
}

static bool goes_above(const struct shown_range *a, const struct shown_range *b)
{
    return hash_words(hash_words((uintptr_t)a, 0), 0) > hash_words(hash_words((uintptr_t)b, 0), 0);
}

static void insert(struct shown_range *fresh)
{
    struct shown_range **link = &root, **lower = &fresh->lower, **higher = &fresh->higher;
    while (*link && goes_above(*link, fresh))
        link = fresh->raw.start < (*link)->raw.start ? &(*link)->lower : &(*link)->higher;
    for (struct shown_range *rest = *link; rest;)
        if (rest->raw.start < fresh->raw.start) {
            *lower = rest;
            lower = &rest->higher;
            rest = *lower;
        } else {
            *higher = rest;
            higher = &rest->lower;
            rest = *higher;
        }
    *lower = *higher = NULL;
    *link = fresh;
}

static void remove_at(struct shown_range **link)
{
    struct shown_range *lower = (*link)->lower, *higher = (*link)->higher;
    ranges_hide(*link);
    while (lower && higher)
        if (goes_above(lower, higher)) {
            *link = lower;
            link = &lower->higher;
            lower = *link;
        } else {
            *link = higher;
            link = &higher->lower;
            higher = *link;
        }
    *link = lower ? lower : higher;
}

bool ranges_add(struct range range)
{
    struct shown_range *shown = ranges_show(RAW_RANGE_MAPPED, range.start, range.end);
    if (shown) {
        shown->site = range.site;
        insert(shown);
    }
    return shown;
}

struct range ranges_cut(uintptr_t start, uintptr_t end)
{
    struct shown_range **link = &root;
    while (*link && ((*link)->raw.start >= end || (*link)->raw.end <= start))
        link = (*link)->raw.start >= end ? &(*link)->lower : &(*link)->higher;
    if (!*link)
        return (struct range){0};
    struct raw_heap_range *raw = &(*link)->raw;
    struct range whole = {raw->start, raw->end, (*link)->site};
    struct range piece = {whole.start > start ? whole.start : start,
                          whole.end < end ? whole.end : end, whole.site};
    if (piece.start > whole.start)
        raw->end = piece.start;
    else if (piece.end < whole.end)
        raw->start = piece.end;
    else
        remove_at(link);
    if (piece.start > whole.start && piece.end < whole.end)
        ranges_add((struct range){piece.end, whole.end, whole.site});
    return piece;
}
