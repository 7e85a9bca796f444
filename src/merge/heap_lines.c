#include "merge/heap_lines.h"

enum {
    MOST_LARGE = 12,
    MOST_GROWING = 8,
    MANY_RANKS = 1000, // With more, each keeps a quarter as many lines.
    LEAST_RISES = 4,
    RESOLUTION = 256, // The records do not follow a site that is a smaller part of the total.
};

struct series {
    const struct line_change *first; // Its changes.
    const struct line_change *end;
    double highest_bytes;
    double growth_bytes; // In the second half, if it keeps growing; else 0.
};

uint32_t heap_lines_find(struct heap_lines *lines, const struct paths *paths,
                         const struct heap_site *site)
{
    const struct path *path = &paths->all.items[site->path - 1];
    uint32_t function = path->telling_function ? path->telling_function
                        : path->own_function   ? path->own_function
                                               : path->function;
    uint32_t key[] = {path->line_is_users ? path->file : 0,
                      path->line_is_users ? path->line : function};
    size_t n = numbering_add(&lines->keys, key, sizeof key);
    struct heap_line *line = n == lines->all.count ? VECTOR_ADD(&lines->all) : &lines->all.items[n];
    double bytes = MAX(site->of[HEAP_PEAK_BYTES], site->of[HEAP_UNFREED_BYTES]);
    if (!line->path || bytes > line->bytes)
        *line = (struct heap_line){site->path, bytes};
    return n;
}

void heap_lines_change(struct heap_lines *lines, uint32_t line, size_t instant, double bytes)
{
    if (bytes)
        *VECTOR_ADD(&lines->changes) = (struct line_change){line, instant, bytes};
}

// Small moves are not recorded, so a sum of levels may stray out of bounds.
static void trace(const struct series *series, const struct lines_frame *frame, double *bytes)
{
    const struct line_change *change = series->first;
    double held = 0;
    for (size_t n = frame->span.first; n < frame->span.end; n++) {
        for (; change < series->end && change->instant <= n; change++)
            held += change->bytes;
        bytes[n] = MAX(0, MIN(held, frame->total_bytes[n]));
    }
}

// A line keeps growing if it has often passed its highest, and still did so in the last third.
static void assess(struct series *series, const struct lines_frame *frame)
{
    double bytes[MOST_INSTANTS], halfway_bytes = 0;
    trace(series, frame, bytes);
    size_t count = frame->span.end - frame->span.first, rises = 0, last_rise = 0;
    for (size_t n = 0; n < count; n++) {
        if (bytes[frame->span.first + n] > series->highest_bytes) {
            series->highest_bytes = bytes[frame->span.first + n];
            rises++;
            last_rise = n;
        }
        if (2 * n < count)
            halfway_bytes = series->highest_bytes;
    }
    if (rises >= LEAST_RISES && 3 * last_rise >= 2 * count)
        series->growth_bytes = series->highest_bytes - halfway_bytes;
}

static void store_series(const struct heap_lines *lines, const struct series *series,
                         const struct lines_frame *frame, struct store *store)
{
    double bytes[MOST_INSTANTS];
    trace(series, frame, bytes);
    for (size_t n = frame->span.first; n < frame->span.end; n++)
        if (bytes[n])
            STORE_RUN(store, "INSERT INTO heap_line_level VALUES(?, ?, ?, ?, ?)",
                      SQL_INTEGER(frame->rank), SQL_TEXT(heap_space_name(frame->space)),
                      SQL_INTEGER(lines->all.items[series->first->line].path), SQL_INTEGER(n),
                      SQL_INTEGER(bytes[n]));
}

static int by_line_then_instant(const void *left, const void *right)
{
    const struct line_change *a = left, *b = right;
    return a->line != b->line ? COMPARE(a->line, b->line) : COMPARE(a->instant, b->instant);
}

static int largest_first(const void *left, const void *right)
{
    const struct series *a = left, *b = right;
    return a->highest_bytes != b->highest_bytes ? COMPARE(b->highest_bytes, a->highest_bytes)
                                                : COMPARE(a->first, b->first);
}

static int fastest_first(const void *left, const void *right)
{
    const struct series *a = left, *b = right;
    return a->growth_bytes != b->growth_bytes ? COMPARE(b->growth_bytes, a->growth_bytes)
                                              : largest_first(a, b);
}

static void store_chosen(const struct heap_lines *lines, struct series *all, size_t count,
                         const struct lines_frame *frame, struct store *store)
{
    size_t thinning = frame->rank_count > MANY_RANKS ? 4 : 1, large = 0;
    double least_bytes = 0;
    for (size_t n = frame->span.first; n < frame->span.end; n++)
        least_bytes = MAX(least_bytes, frame->total_bytes[n] / RESOLUTION);
    qsort(all, count, sizeof *all, largest_first);
    while (large < MIN(count, MOST_LARGE / thinning) && all[large].highest_bytes >= least_bytes)
        large++;
    qsort(all + large, count - large, sizeof *all, fastest_first);
    for (size_t n = 0; n < MIN(count, large + MOST_GROWING / thinning); n++)
        if (n < large || all[n].growth_bytes)
            store_series(lines, &all[n], frame, store);
}

void heap_lines_store(struct heap_lines *lines, const struct lines_frame *frame,
                      struct store *store)
{
    VECTOR_SORT(&lines->changes, by_line_then_instant);
    AUTO_VECTOR VECTOR(struct series) all = {0};
    VECTOR_EACH (change, &lines->changes) {
        if (!all.count || change->line != change[-1].line)
            VECTOR_ADD(&all)->first = change;
        all.items[all.count - 1].end = change + 1;
    }
    VECTOR_EACH (series, &all)
        assess(series, frame);
    if (all.count)
        store_chosen(lines, all.items, all.count, frame, store);
    numbering_deinit(&lines->keys);
    free(lines->all.items);
    free(lines->changes.items);
    *lines = (struct heap_lines){0};
}
