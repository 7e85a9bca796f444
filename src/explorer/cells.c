#include "explorer/cells.h"

// Up to this many, times keep all their digits; after it, seven.
enum { MOST_PRECISE_CELLS = 20000 };

void cells_deinit(struct cells *cells)
{
    free(cells->all.items);
    *cells = (struct cells){0};
}

void cells_add(struct cells *cells, cell_site site, uint32_t owner, double value)
{
    if (owner != NO_THREAD && value > 0)
        *VECTOR_ADD(&cells->all) = (struct owned_amount){site, owner, value};
}

void cell_columns_add(struct cell_columns *columns, cell_site site, uint32_t first, uint32_t count,
                      double value)
{
    *VECTOR_ADD(&columns->site) = site;
    *VECTOR_ADD(&columns->first) = first;
    *VECTOR_ADD(&columns->count) = count;
    *VECTOR_ADD(&columns->value) = value;
}

static json_t *pack_values(struct pack *pack, const double *values, size_t count, bool is_whole)
{
    if (is_whole || count <= MOST_PRECISE_CELLS)
        return PACK_COLUMN(pack, values, count);
    AUTO_FREE float *short_values = memory_resize(NULL, count, sizeof *short_values);
    for (size_t n = 0; n < count; n++)
        short_values[n] = (float)values[n];
    return PACK_COLUMN(pack, short_values, count);
}

json_t *cell_columns_pack(struct page *page, struct cell_columns *columns, bool is_whole)
{
    struct pack *pack = &page->pack;
    size_t count = columns->site.count, path_count = page->profile->paths.count;
    AUTO_FREE uint32_t *paths = memory_resize(NULL, count, sizeof *paths);
    AUTO_FREE uint8_t *activity_of = memory_resize(NULL, count, sizeof *activity_of);
    for (size_t n = 0; n < count; n++) {
        paths[n] = columns->site.items[n] % path_count;
        activity_of[n] = columns->site.items[n] / path_count;
    }
    json_t *part = json_object();
    json_object_set_new(part, "path", PACK_COLUMN(pack, paths, count));
    json_object_set_new(part, "activity", PACK_COLUMN(pack, activity_of, count));
    json_object_set_new(part, "first", PACK_VECTOR(pack, &columns->first));
    json_object_set_new(part, "count", PACK_VECTOR(pack, &columns->count));
    json_object_set_new(part, "value", pack_values(pack, columns->value.items, count, is_whole));
    free(columns->site.items);
    free(columns->first.items);
    free(columns->count.items);
    free(columns->value.items);
    return part;
}

static int lowest_owner_first(const void *a, const void *b)
{
    return COMPARE(((const struct owned_amount *)a)->owner,
                   ((const struct owned_amount *)b)->owner);
}

// Each site's cells keep their order. That is mostly by owner already, which makes this far quicker
// than one sort by both.
static void gather_sites(struct cells *cells, size_t site_count)
{
    AUTO_FREE uint32_t *next = memory_zeroed(site_count + 1, sizeof *next);
    VECTOR_EACH (cell, &cells->all)
        next[cell->site + 1]++;
    for (size_t site = 1; site < site_count; site++)
        next[site] += next[site - 1];
    struct owned_amount *items = cells->all.items;
    AUTO_FREE uint32_t *place = memory_resize(NULL, cells->all.count, sizeof *place);
    for (size_t n = 0; n < cells->all.count; n++)
        place[n] = next[items[n].site]++;
    // In place, since these are the largest arrays that making a page needs.
    for (uint32_t n = 0; n < cells->all.count; n++)
        for (uint32_t to = place[n]; to != n; to = place[n]) {
            struct owned_amount displaced = items[to];
            items[to] = items[n];
            items[n] = displaced;
            place[n] = place[to];
            place[to] = to;
        }
}

static void sort_owners(struct cells *cells)
{
    struct owned_amount *end = cells->all.items + cells->all.count;
    for (struct owned_amount *first = cells->all.items, *next; first < end; first = next) {
        bool is_sorted = true;
        for (next = first + 1; next < end && next->site == first->site; next++)
            is_sorted &= next[-1].owner <= next->owner;
        if (!is_sorted)
            qsort(first, next - first, sizeof *first, lowest_owner_first);
    }
}

static void add_up_twins(struct cells *cells)
{
    struct owned_amount *last = cells->all.items;
    for (const struct owned_amount *cell = last + 1; cell < cells->all.items + cells->all.count;
         cell++)
        if (cell->site == last->site && cell->owner == last->owner)
            last->value += cell->value;
        else
            *++last = *cell;
    cells->all.count = last + 1 - cells->all.items;
}

// Where the range ends in which no two owners differ by more than `leeway`. One that has no cell
// counts as 0. A negative leeway keeps all apart.
static const struct owned_amount *end_of_range(const struct owned_amount *first,
                                               const struct owned_amount *end, double leeway)
{
    double least = first->value, most = first->value;
    const struct owned_amount *next = first + 1;
    for (; next < end && next->site == first->site; next++) {
        least = next->owner == next[-1].owner + 1 ? MIN(least, next->value) : 0;
        most = MAX(most, next->value);
        if (most - least > leeway)
            break;
    }
    return next;
}

static bool fits(const struct cells *cells, double leeway, size_t most)
{
    size_t count = 0;
    const struct owned_amount *end = cells->all.items + cells->all.count;
    for (const struct owned_amount *cell = cells->all.items; cell < end && count <= most; count++)
        cell = end_of_range(cell, end, leeway);
    return count <= most;
}

// One leeway for all sites gives the detail to the hot ones, and to the owners that stand out.
static double least_leeway(const struct cells *cells, size_t most)
{
    static const double least_share = 1e-12, near_enough = 1.1;
    if (cells->all.count <= most)
        return -1;
    if (fits(cells, 0, most))
        return 0;
    double enough = 0;
    VECTOR_EACH (cell, &cells->all)
        enough = MAX(enough, cell->value);
    for (double scant = enough * least_share; scant > 0 && enough > scant * near_enough;) {
        double between = sqrt(scant) * sqrt(enough);
        *(fits(cells, between, most) ? &enough : &scant) = between;
    }
    return enough;
}

static size_t count_sites(const struct cells *cells)
{
    size_t count = 1;
    for (size_t n = 1; n < cells->all.count; n++)
        count += cells->all.items[n].site != cells->all.items[n - 1].site;
    return count;
}

static void add_range(struct cell_columns *columns, const struct owned_amount *first,
                      const struct owned_amount *end, const uint32_t *rank_start)
{
    double sum = 0;
    for (const struct owned_amount *cell = first; cell < end; cell++)
        sum += cell->value;
    uint32_t from = first->owner, to = end[-1].owner + 1;
    if (rank_start) {
        from = rank_start[from];
        to = rank_start[to];
    }
    cell_columns_add(columns, first->site, from, to - from, sum);
}

json_t *cells_pack(struct page *page, struct cells *cells, size_t most)
{
    if (!cells->all.count)
        return NULL;
    gather_sites(cells, ACTIVITY_COUNT * page->profile->paths.count);
    sort_owners(cells);
    add_up_twins(cells);
    // However many sites there are, the hottest get some detail.
    size_t site_count = count_sites(cells);
    double leeway = least_leeway(cells, MAX(most, site_count + most / 2));
    struct cell_columns columns = {0};
    const struct owned_amount *end = cells->all.items + cells->all.count;
    for (const struct owned_amount *first = cells->all.items, *next; first < end; first = next) {
        next = end_of_range(first, end, leeway);
        add_range(&columns, first, next, cells->is_by_rank ? page->threads.rank_start.items : NULL);
    }
    json_t *part = cell_columns_pack(page, &columns, cells->is_whole);
    if (leeway >= 0)
        json_object_set_new(part, "leeway", json_real(leeway));
    cells_deinit(cells);
    return part;
}
