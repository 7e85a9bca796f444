#include "runtime/heap/levels.h"

#include "runtime/clock.h"
#include "runtime/recording.h"

enum {
    SHORTEST_SPACING_NS = 4000000,
    LASTING_PER_RUN = 128,
    STEPS_PER_TOTAL = 256,
    SMALLEST_STEP_BYTES = 1024,
    LEVELS_PER_PAGE = RAW_PAGE_CAPACITY / sizeof(struct raw_heap_level),
    RECENT_LEVELS = RECENT_PAGES * LEVELS_PER_PAGE,
};

void level_tables_init(struct level_tables *tables, uint32_t lane)
{
    tables->lasting = TABLE_OF(RAW_HEAP_LEVELS, lane, struct raw_heap_level, RAW_HEAP_LEVEL_FIXED);
    tables->recent = TABLE_OF(RAW_HEAP_RECENT, lane, struct raw_heap_level, RAW_HEAP_LEVEL_FIXED);
}

void levels_init(struct levels *levels, struct level_tables *tables, struct raw_heap_lane *record,
                 enum raw_space space)
{
    *levels = (struct levels){.tables = tables, .record = record, .space = space};
}

static void add_recent(struct level_tables *tables, struct raw_heap_level level)
{
    uint64_t place = tables->recent_count % RECENT_LEVELS;
    struct raw_page **page = &tables->recent_pages[place / LEVELS_PER_PAGE];
    if (tables->recent_count >= RECENT_LEVELS) {
        raw_seal(&level, RAW_HEAP_LEVEL_FIXED);
        ((struct raw_heap_level *)(*page)->items)[place % LEVELS_PER_PAGE] = level;
    } else if (table_add(&tables->recent, &level)) {
        *page = tables->recent.page;
    } else {
        return;
    }
    tables->recent_count++;
}

static void add(struct levels *levels, struct raw_heap_level level, bool is_lasting)
{
    if (is_lasting)
        table_add(&levels->tables->lasting, &level);
    else
        add_recent(levels->tables, level);
}

static struct raw_heap_level level_of(const struct levels *levels, enum raw_level_kind kind,
                                      int64_t bytes)
{
    return (struct raw_heap_level){.kind = kind,
                                   .space = levels->space,
                                   .at_ns = levels->record->changed_ns[levels->space],
                                   .bytes = bytes};
}

static void add_site_level(struct levels *levels, struct heap_site *site, bool is_lasting)
{
    struct raw_heap_level level = level_of(levels, RAW_LEVEL_SITE, site->raw.held_bytes);
    level.site = table_id_of(site, sizeof *site);
    level.at_ns = site->raw.held_ns;
    add(levels, level, is_lasting);
    site->origin->level_bytes = level.bytes;
    if (level.bytes > site->origin->highest_level_bytes)
        site->origin->highest_level_bytes = level.bytes;
}

// The second way shows a slow leak beside large arrays.
static bool has_moved(const struct heap_site *site, int64_t total_bytes)
{
    int64_t bytes = site->raw.held_bytes, highest_bytes = site->origin->highest_level_bytes;
    int64_t step_bytes = __builtin_llabs(bytes - site->origin->level_bytes);
    return step_bytes >= SMALLEST_STEP_BYTES &&
           (step_bytes >= total_bytes / STEPS_PER_TOTAL ||
            bytes >= highest_bytes + highest_bytes / 4 + RAW_HEAP_STEP_BYTES);
}

// `link` is the field of the list's first site that leads to the next.
static struct heap_site *pop(struct heap_site **list, struct heap_site **link)
{
    struct heap_site *site = *list;
    *list = *link == site ? NULL : *link;
    *link = NULL;
    return site;
}

static void add_changed_sites(struct levels *levels, bool is_lasting)
{
    int64_t total_bytes = levels->record->total_bytes[levels->space];
    while (levels->changed) {
        struct heap_site *site = pop(&levels->changed, &levels->changed->next_changed);
        if (!has_moved(site, total_bytes))
            continue;
        if (!is_lasting)
            add_site_level(levels, site, false);
        if (!site->next_owed) {
            site->next_owed = levels->owed ? levels->owed : site;
            levels->owed = site;
        }
    }
    while (is_lasting && levels->owed)
        add_site_level(levels, pop(&levels->owed, &levels->owed->next_owed), true);
}

static void add_totals(struct levels *levels, bool is_lasting)
{
    int64_t *highest_bytes = &levels->record->highest_bytes[levels->space];
    struct raw_heap_level highest = level_of(levels, RAW_LEVEL_HIGHEST, *highest_bytes);
    add(levels, level_of(levels, RAW_LEVEL_TOTAL, levels->record->total_bytes[levels->space]),
        is_lasting);
    if (highest.bytes > levels->owed_highest.bytes)
        levels->owed_highest = highest;
    if (is_lasting) {
        highest = levels->owed_highest;
        levels->owed_highest.bytes = 0;
    }
    if (highest.bytes)
        add(levels, highest, is_lasting);
    *highest_bytes = 0;
}

// What is written is how things stood when the clock was last read, however long ago that is.
void levels_advance(struct levels *levels, int64_t new_total_bytes)
{
    uint64_t now_ns = clock_exact_ns();
    if (now_ns >= levels->due_ns) {
        bool is_lasting = now_ns >= levels->lasting_due_ns;
        uint64_t spacing_ns = (now_ns - recording.process->start_ns) / LASTING_PER_RUN;
        spacing_ns = spacing_ns > SHORTEST_SPACING_NS ? spacing_ns : SHORTEST_SPACING_NS;
        if (levels->changed) {
            add_changed_sites(levels, is_lasting);
            add_totals(levels, is_lasting);
        }
        if (is_lasting)
            levels->lasting_due_ns = now_ns + spacing_ns;
        levels->due_ns =
            now_ns + (spacing_ns < RAW_RECENT_SPACING_NS ? spacing_ns : RAW_RECENT_SPACING_NS);
    }
    levels->record->changed_ns[levels->space] = now_ns;
    levels->record->total_bytes[levels->space] = new_total_bytes;
}
