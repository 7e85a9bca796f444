#include "analysis/growth.h"

#include "analysis/heap.h"

// Less growth than this over a window is noise, or no matter. Resident memory creeps as libraries
// and assay itself warm up.
static const double least_resident_bytes = 4 << 20, least_resident_share = 0.02;
static const double least_line_bytes = 256 << 10, least_line_share = 0.005;

static struct rank_growth *growth_of_rank(const struct growth *growth, int64_t number)
{
    const struct rank *rank = profile_rank(growth->profile, number);
    return rank ? &growth->ranks[rank - growth->profile->ranks.items] : NULL;
}

// A rank's life is that of its largest process, between MPI_Init and MPI_Finalize.
static void find_windows(struct growth *growth)
{
    AUTO_QUERY struct query *query =
        store_query(growth->profile->store,
                    "SELECT rank, ifnull(mpi_started_s, start_s), ifnull(mpi_ending_s, end_s),"
                    " max(ifnull(peak_rss_bytes, 0)) FROM process GROUP BY rank",
                    NULL);
    while (query_next(query)) {
        struct rank_growth *rank = growth_of_rank(growth, query_integer(query, 0));
        if (rank)
            rank->window = trend_window(query_amount(query, 1), query_amount(query, 2));
    }
}

// The rows have a moment and an amount.
static struct levels read_levels(struct store *store, const char *sql, const struct value *values)
{
    struct levels levels = {0};
    AUTO_QUERY struct query *query = store_query(store, sql, values);
    while (query_next(query))
        *VECTOR_ADD(&levels.all) = (struct level){query_amount(query, 0), query_amount(query, 1)};
    return levels;
}

#define LEVELS_OF(column, table, condition)                                                \
    "SELECT at_s, " column " FROM " table " JOIN instant ON id = instant WHERE " condition \
    " ORDER BY instant"

// A container that doubles makes the peaks jump, and an early peak hides all later ones.
static double resident_rate(struct store *store, int number, struct window window)
{
    AUTO_LEVELS struct levels peaks = read_levels(
        store, LEVELS_OF("peak_bytes", "resident_level", "rank = ?"), &SQL_INTEGER(number));
    AUTO_LEVELS struct levels levels =
        read_levels(store, LEVELS_OF("bytes", "resident_level", "rank = ?"), &SQL_INTEGER(number));
    double least_bytes =
        fmax(least_resident_bytes, least_resident_share * levels_highest(&levels, window));
    double rate = trend_steady_rate(&peaks, &peaks, window, least_bytes);
    return rate ? rate : trend_steady_rate(&levels, NULL, window, least_bytes);
}

static struct levels read_highs(struct store *store, int number, const char *space)
{
    return read_levels(store, LEVELS_OF("highest_bytes", "heap_level", "rank = ? AND space = ?"),
                       (const struct value[]){SQL_INTEGER(number), SQL_TEXT(space)});
}

static double least_for_line(const struct rank_growth *rank)
{
    return fmax(least_line_bytes, least_line_share * rank->heap_bytes);
}

static void judge_totals(struct store *store, int number, struct rank_growth *rank)
{
    rank->resident_rate = resident_rate(store, number, rank->window);
    AUTO_LEVELS struct levels heap = read_highs(store, number, "heap");
    rank->heap_bytes = levels_highest(&heap, rank->window);
    rank->heap_rate = trend_steady_rate(&heap, &heap, rank->window, least_for_line(rank));
    double table_rate =
        rank->heap_rate ? rank->table_bytes * rank->heap_rate / rank->heap_bytes : 0;
    rank->resident_rate =
        fmax(rank->resident_rate - table_rate, fmin(rank->resident_rate, rank->heap_rate));
}

// A line has no row where it holds nothing, so the rank's own rows give the moments.
static void judge_line(struct growth *growth, int number, const char *space, int64_t path)
{
    struct rank_growth *rank = growth_of_rank(growth, number);
    AUTO_LEVELS struct levels levels = read_levels(
        growth->profile->store,
        "SELECT at_s, line.bytes FROM heap_level AS total JOIN instant ON id = total.instant"
        " LEFT JOIN heap_line_level AS line ON (line.rank, line.space, path, line.instant)"
        " = (?1, ?2, ?3, id) WHERE total.rank = ?1 AND total.space = ?2 ORDER BY total.instant",
        (const struct value[]){SQL_INTEGER(number), SQL_TEXT(space), SQL_INTEGER(path)});
    AUTO_LEVELS struct levels highs = read_highs(growth->profile->store, number, space);
    double rate = trend_steady_rate(&levels, &highs, rank->window, least_for_line(rank));
    if (!rate && rank->resident_rate)
        rate = trend_doubling_rate(&levels, rank->window, least_for_line(rank));
    struct holder *line =
        rate ? holders_add(&growth->lines, growth->profile, path, number, rate) : NULL;
    if (!line)
        return;
    line->held_bytes += levels_highest(&levels, (struct window){0, INFINITY});
    rank->lines_rate += rate;
}

// Most lines hardly change, and are passed over without a closer look.
static void judge_lines(struct growth *growth, int number, const struct rank_growth *rank)
{
    AUTO_QUERY struct query *query = store_query(
        growth->profile->store,
        "SELECT space, path FROM heap_line_level JOIN instant ON id = instant"
        " WHERE rank = ? AND at_s BETWEEN ? AND ? GROUP BY space, path"
        " HAVING 2 * (max(bytes) - min(bytes)) >= ?",
        (const struct value[]){SQL_INTEGER(number), SQL_REAL(rank->window.from_s),
                               SQL_REAL(rank->window.to_s), SQL_REAL(least_for_line(rank))});
    while (query_next(query))
        judge_line(growth, number, query_text(query, 0), query_integer(query, 1));
}

struct growth growth_of(const struct profile *profile)
{
    struct growth growth = {profile,
                            .ranks = memory_zeroed(profile->ranks.count + 1, sizeof *growth.ranks)};
    find_windows(&growth);
    for (size_t n = 0; profile->heap && n < profile->heap->processes.count; n++) {
        const struct heap_process *process = &profile->heap->processes.items[n];
        struct rank_growth *rank = growth_of_rank(&growth, process->rank->number);
        rank->table_bytes = fmax(rank->table_bytes, process->table_bytes);
    }
    for (size_t n = 0; n < profile->ranks.count; n++) {
        judge_totals(profile->store, profile->ranks.items[n].number, &growth.ranks[n]);
        if (profile->heap)
            judge_lines(&growth, profile->ranks.items[n].number, &growth.ranks[n]);
    }
    holders_sort(&growth.lines);
    return growth;
}

void growth_deinit(struct growth *growth)
{
    free(growth->ranks);
    holders_deinit(&growth->lines);
}

// Others may share the limit, and come and go. So the rate is the ranks' own, and only the room
// that is left is the kernel's figure.
struct forecast growth_forecast(const struct growth *growth, int64_t limit, double limit_bytes)
{
    struct store *store = growth->profile->store;
    struct forecast forecast = {.full_s = NAN};
    struct window lately = {0};
    AUTO_QUERY struct query *query = store_query(
        store, "SELECT rank FROM limit_rank WHERE memory_limit = ?", &SQL_INTEGER(limit));
    while (query_next(query)) {
        const struct rank_growth *rank = growth_of_rank(growth, query_integer(query, 0));
        limit_bytes += rank ? rank->table_bytes : 0;
        if (!rank || !(rank->resident_rate || rank->lines_rate))
            continue;
        forecast.bytes_per_s += rank->resident_rate ? rank->resident_rate : rank->lines_rate;
        forecast.is_of_heap |= !rank->resident_rate;
        if (rank->window.to_s > lately.to_s)
            lately = (struct window){0.2 * rank->window.from_s + 0.8 * rank->window.to_s,
                                     rank->window.to_s};
    }
    if (!forecast.bytes_per_s)
        return forecast;
    AUTO_LEVELS struct levels used = read_levels(
        store, LEVELS_OF("bytes", "limit_level", "memory_limit = ?"), &SQL_INTEGER(limit));
    double used_bytes = levels_highest(&used, lately);
    if (!used_bytes) // A limit is seldom read while resident memory stands still.
        used_bytes = levels_highest(&used, (struct window){0, lately.to_s});
    if (used_bytes)
        forecast.full_s = lately.to_s + fmax(0, limit_bytes - used_bytes) / forecast.bytes_per_s;
    return forecast;
}
