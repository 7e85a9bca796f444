#include "formats/import/ledger.h"

#include <sys/param.h>

enum { MOST_INSTANTS = 500, MOST_LINES = 16 };

void ledger_deinit(struct ledger *ledger)
{
    free(ledger->sites.items);
    free(ledger->moved.items);
    free(ledger->changes.items);
    free(ledger->ticks.items);
}

// A site saves what it held only when it first changes after a new peak, so a peak costs nothing.
static void save_peak(const struct ledger *ledger, struct ledger_site *site)
{
    if (site->peak_number != ledger->peak_number)
        site->peak_bytes = site->held_bytes;
    site->peak_number = ledger->peak_number;
}

static struct ledger_site *site_to_change(struct ledger *ledger, uint32_t path)
{
    while (ledger->sites.count <= path)
        VECTOR_ADD(&ledger->sites);
    struct ledger_site *site = &ledger->sites.items[path];
    save_peak(ledger, site);
    if (!site->has_moved)
        *VECTOR_ADD(&ledger->moved) = path;
    site->has_moved = true;
    return site;
}

struct error *ledger_allocate(struct ledger *ledger, uint32_t path, uint64_t bytes)
{
    if (bytes > LARGEST_AMOUNT - ledger->allocated_bytes)
        return error_new("the allocations add up to more than 8 PiB");
    struct ledger_site *site = site_to_change(ledger, path);
    site->allocations++;
    site->allocated_bytes += bytes;
    site->held_bytes += bytes;
    int size_class = bytes > 1 ? 64 - __builtin_clzll(bytes - 1) : 0;
    ledger->size_counts[size_class]++;
    ledger->size_bytes[size_class] += bytes;
    ledger->allocated_bytes += bytes;
    ledger->now.bytes += bytes;
    ledger->now.highest_bytes = MAX(ledger->now.highest_bytes, ledger->now.bytes);
    if (ledger->now.bytes > ledger->peak_bytes) {
        ledger->peak_bytes = ledger->now.bytes;
        ledger->peak_number++;
        ledger->peak_s = -1;
    }
    return NULL;
}

struct error *ledger_free(struct ledger *ledger, uint32_t path, uint64_t bytes, bool is_temporary)
{
    struct ledger_site *site = site_to_change(ledger, path);
    if (bytes > site->held_bytes)
        return error_new("memory is freed that was not allocated");
    site->held_bytes -= bytes;
    site->temporary += is_temporary;
    ledger->now.bytes -= bytes;
    return NULL;
}

void ledger_tick(struct ledger *ledger, double at_s)
{
    VECTOR_EACH (path, &ledger->moved) {
        struct ledger_site *site = &ledger->sites.items[*path];
        int64_t change = (int64_t)site->held_bytes - (int64_t)site->ticked_bytes;
        if (change)
            *VECTOR_ADD(&ledger->changes) = (struct ledger_change){*path, change};
        site->ticked_bytes = site->held_bytes;
        site->has_moved = false;
    }
    ledger->moved.count = 0;
    ledger->peak_s = ledger->peak_s < 0 ? at_s : ledger->peak_s;
    ledger->now.at_s = at_s;
    ledger->now.change_count = ledger->changes.count;
    if (!ledger->ticks.count || ledger->ticks.items[ledger->ticks.count - 1].at_s < at_s)
        VECTOR_ADD(&ledger->ticks);
    struct ledger_tick *last = &ledger->ticks.items[ledger->ticks.count - 1];
    ledger->now.highest_bytes = MAX(ledger->now.highest_bytes, last->highest_bytes);
    *last = ledger->now;
    ledger->now.highest_bytes = ledger->now.bytes;
}

static void store_totals(struct ledger *ledger, struct store *store)
{
    STORE_RUN(store, "INSERT INTO heap_process VALUES(?, '', 0, 0, ?, NULL, 0, 0)",
              SQL_INTEGER(THE_PROCESS), SQL_REAL(ledger->peak_s));
    VECTOR_EACH (site, &ledger->sites) {
        save_peak(ledger, site);
        if (site->allocations)
            STORE_RUN(store, "INSERT INTO heap_site VALUES(?, 'heap', ?, ?, ?, ?, ?, ?, NULL)",
                      SQL_INTEGER(THE_PROCESS), SQL_INTEGER(site - ledger->sites.items),
                      SQL_INTEGER(site->allocations), SQL_INTEGER(site->allocated_bytes),
                      SQL_INTEGER(site->temporary), SQL_INTEGER(site->held_bytes),
                      SQL_INTEGER(site->peak_bytes));
    }
    for (int i = 0; i < SIZE_CLASS_COUNT; i++)
        if (ledger->size_counts[i])
            STORE_RUN(store, "INSERT INTO heap_size VALUES(0, ?, ?, ?)",
                      SQL_INTEGER(UINT64_C(1) << i), SQL_INTEGER(ledger->size_counts[i]),
                      SQL_INTEGER(ledger->size_bytes[i]));
}

// Keeps the last of every few ticks, with the highest level of them all.
static void thin_out(struct ledger *ledger)
{
    size_t count = ledger->ticks.count, stride = howmany(count, MOST_INSTANTS), kept = 0;
    uint64_t highest_bytes = 0;
    for (size_t i = 0; i < count; i++) {
        highest_bytes = MAX(highest_bytes, ledger->ticks.items[i].highest_bytes);
        if ((i + 1) % stride && i + 1 < count)
            continue;
        ledger->ticks.items[kept] = ledger->ticks.items[i];
        ledger->ticks.items[kept++].highest_bytes = highest_bytes;
        highest_bytes = 0;
    }
    ledger->ticks.count = kept;
}

static void store_levels(const struct ledger *ledger, struct store *store)
{
    VECTOR_EACH (tick, &ledger->ticks) {
        struct value instant = SQL_INTEGER(tick - ledger->ticks.items);
        STORE_RUN(store, "INSERT INTO instant VALUES(?, ?)", instant, SQL_REAL(tick->at_s));
        STORE_RUN(store, "INSERT INTO heap_level VALUES(0, 'heap', ?, ?, ?)", instant,
                  SQL_INTEGER(tick->bytes), SQL_INTEGER(tick->highest_bytes));
        if (tick->resident_bytes)
            STORE_RUN(store, "INSERT INTO resident_level VALUES(0, ?, ?, ?, NULL)", instant,
                      SQL_INTEGER(tick->resident_bytes), SQL_INTEGER(tick->peak_resident_bytes));
    }
}

// The paths that one line of the user's answers for, or else one function.
struct line {
    uint32_t path;
    int64_t bytes, most_bytes;
    size_t number;
};

struct line_table {
    struct numbering keys;
    VECTOR(struct line) all;
};

static struct line *line_of(struct line_table *lines, const struct builder *builder, uint32_t id)
{
    const struct built_path *path = builder_path(builder, id);
    const struct built_frame *line = &builder_path(builder, path->line_path)->frame;
    uint32_t key[] = {path->line_is_users ? line->file : 0,
                      path->line_is_users ? line->line : path->frame.function};
    size_t n = numbering_add(&lines->keys, key, sizeof key);
    if (n >= lines->all.count)
        *VECTOR_ADD(&lines->all) = (struct line){.path = id, .number = n};
    return &lines->all.items[n];
}

static int largest_first(const void *left, const void *right)
{
    const struct line *a = left, *b = right;
    int order = COMPARE(b->most_bytes, a->most_bytes);
    return order ? order : COMPARE(a->number, b->number);
}

static void store_lines(const struct ledger *ledger, const struct builder *builder)
{
    struct line_table lines = {0};
    VECTOR_EACH (change, &ledger->changes) {
        struct line *line = line_of(&lines, builder, change->path);
        line->bytes += change->bytes;
        line->most_bytes = MAX(line->most_bytes, line->bytes);
    }
    AUTO_VECTOR VECTOR(struct line) order = {0};
    VECTOR_EACH (line, &lines.all) {
        line->bytes = 0;
        *VECTOR_ADD(&order) = *line;
    }
    VECTOR_SORT(&order, largest_first);
    const struct ledger_change *change = ledger->changes.items;
    for (size_t instant = 0, done = 0; instant < ledger->ticks.count; instant++) {
        for (; done < ledger->ticks.items[instant].change_count; done++)
            line_of(&lines, builder, change[done].path)->bytes += change[done].bytes;
        for (size_t i = 0; i < MIN(order.count, MOST_LINES); i++) {
            const struct line *line = &lines.all.items[order.items[i].number];
            if (line->bytes)
                STORE_RUN(builder->store, "INSERT INTO heap_line_level VALUES(0, 'heap', ?, ?, ?)",
                          SQL_INTEGER(line->path), SQL_INTEGER(instant), SQL_INTEGER(line->bytes));
        }
    }
    numbering_deinit(&lines.keys);
    free(lines.all.items);
}

void ledger_store(struct ledger *ledger, struct builder *builder)
{
    ledger_tick(ledger, ledger->now.at_s);
    builder->wall_s = ledger->now.at_s;
    builder->peak_rss_bytes = (double)ledger->now.peak_resident_bytes;
    store_totals(ledger, builder->store);
    thin_out(ledger);
    store_levels(ledger, builder->store);
    store_lines(ledger, builder);
}
