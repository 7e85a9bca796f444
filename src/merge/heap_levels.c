#include "merge/heap_levels.h"

// The runtime takes levels no more often than about this.
static const uint64_t total_holds_ns = 5000000;

// One process, in one space.
struct course {
    const struct heap_record *record;
    enum raw_space space;
    const struct paths *paths;
    const struct instants *instants;
    struct instant_span span;
    struct heap_lines *lines;
    double changes[MOST_INSTANTS]; // In its total, since the instant before.
    double highest[MOST_INSTANTS];
    struct raw_heap_level totals[MOST_INSTANTS]; // The last RAW_LEVEL_TOTAL that holds, if any.
};

// One of its lanes, as far as that has been followed.
struct walk {
    struct course *course;
    const struct heap_lane *lane;
    double lane_bytes;
    double *site_bytes;
};

static size_t instant_of(const struct course *course, uint64_t at_ns)
{
    return instants_next(course->instants, heap_moment_s(course->record, at_ns));
}

static void raise_highest(struct course *course, size_t instant, double bytes)
{
    course->highest[instant] = MAX(course->highest[instant], bytes);
}

// Whether so much passes from thread to thread that a sum of their levels, which are taken at
// different moments, is far from the truth.
static bool is_flow(const struct course *course, int64_t handed_bytes)
{
    return handed_bytes > course->record->spaces[course->space].of[HEAP_PEAK_BYTES];
}

static void take_total(struct course *course, const struct raw_heap_level *raw, size_t instant)
{
    for (size_t last = instant_of(course, raw->at_ns + total_holds_ns); instant <= last; instant++)
        if (raw->at_ns > course->totals[instant].at_ns)
            course->totals[instant] = *raw;
}

static void move_lane(struct walk *walk, size_t instant, double bytes)
{
    walk->course->changes[instant] += bytes - walk->lane_bytes;
    walk->lane_bytes = bytes;
}

// NULL if the lane's site at this place is lost, or of another space.
static const struct heap_site *site_at(const struct walk *walk, size_t place)
{
    uint32_t n = place == TABLE_NONE ? 0 : walk->lane->sites[place];
    const struct heap_site *site = n ? &walk->course->record->sites.items[n - 1] : NULL;
    return site && site->path && site->space == walk->course->space ? site : NULL;
}

static void move_site(struct walk *walk, size_t place, size_t instant, double bytes)
{
    struct course *course = walk->course;
    const struct heap_site *site = site_at(walk, place);
    if (!site || bytes == walk->site_bytes[place] || instant > course->span.end)
        return;
    if (instant == course->span.end)
        bytes = 0;
    uint32_t line = heap_lines_find(course->lines, course->paths, site);
    course->lines->all.items[line].is_flow |= is_flow(course, site->handed_bytes);
    heap_lines_change(course->lines, line, instant, bytes - walk->site_bytes[place]);
    walk->site_bytes[place] = bytes;
}

static void take_level(struct walk *walk, const struct raw_heap_level *raw, size_t instant)
{
    if (raw->kind == RAW_LEVEL_SITE)
        move_site(walk, table_find(&walk->lane->tables->of[RAW_HEAP_SITES], raw->site), instant,
                  raw->bytes);
    else if (raw->kind == RAW_LEVEL_LANE)
        move_lane(walk, instant, raw->bytes);
    else if (raw->kind == RAW_LEVEL_HIGHEST)
        raise_highest(walk->course, instant, raw->bytes);
    else if (raw->kind == RAW_LEVEL_TOTAL)
        take_total(walk->course, raw, instant);
}

// The lane ends as its sites stand, and holds nothing once its process is gone.
static void take_ending(struct walk *walk, size_t instant)
{
    const struct table *sites = &walk->lane->tables->of[RAW_HEAP_SITES];
    double lane_bytes = 0;
    for (size_t place = 0; place < sites->ids.count; place++) {
        if (!site_at(walk, place))
            continue;
        double bytes = TABLE_ITEM(struct raw_heap_site, sites, place)->live_bytes;
        lane_bytes += bytes;
        move_site(walk, place, instant, bytes);
        move_site(walk, place, walk->course->span.end, 0);
    }
    move_lane(walk, instant, lane_bytes);
    raise_highest(walk->course, instant, walk->lane->raw.highest_bytes[walk->course->space]);
}

static int by_time(const void *left, const void *right)
{
    const struct raw_heap_level *a = left, *b = right;
    return COMPARE(a->at_ns, b->at_ns);
}

static void follow_lane(struct course *course, const struct heap_lane *lane)
{
    AUTO_VECTOR VECTOR(struct raw_heap_level) levels = {0};
    for (int table = RAW_HEAP_LEVELS; table <= RAW_HEAP_RECENT; table++)
        TABLE_EACH (struct raw_heap_level, raw, &lane->tables->of[table])
            if (raw->space == course->space)
                *VECTOR_ADD(&levels) = *raw;
    VECTOR_SORT(&levels, by_time);
    AUTO_FREE double *site_bytes =
        memory_zeroed(lane->tables->of[RAW_HEAP_SITES].ids.count + 1, sizeof *site_bytes);
    struct walk walk = {course, lane, .site_bytes = site_bytes};
    size_t instant = course->span.first;
    VECTOR_EACH (level, &levels) {
        size_t next = instant_of(course, level->at_ns);
        instant = MAX(instant, next);
        take_level(&walk, level, instant);
    }
    take_ending(&walk, MAX(instant, instant_of(course, lane->raw.changed_ns[course->space])));
}

// Lanes write their levels at different moments, so their sum is kept within what is known.
static void add_course(struct heap_levels *levels, const struct course *course)
{
    const struct heap_space *space = &course->record->spaces[course->space];
    double peak_bytes = space->of[HEAP_PEAK_BYTES];
    size_t last = instants_next(course->instants, course->record->process->end_s);
    double sum = 0, before = 0;
    for (size_t n = course->span.first; n <= last; n++) {
        sum += course->changes[n];
        bool has_total =
            n < last && course->totals[n].at_ns && is_flow(course, space->handed_bytes);
        double held = has_total ? course->totals[n].bytes : sum;
        held = MAX(0, MIN(held, peak_bytes));
        double bytes = n < course->span.end ? held : 0;
        double highest = MIN(peak_bytes, MAX(course->highest[n], MAX(held, before)));
        double steady = MIN(before, bytes);
        levels->is_there[n] = true;
        levels->bytes[n] += bytes;
        levels->steady_bytes[n] += steady;
        levels->spike_bytes[n] = MAX(levels->spike_bytes[n], highest - steady);
        before = bytes;
    }
}

void heap_levels_add(struct heap_levels *levels, const struct heap_record *record,
                     enum raw_space space, const struct paths *paths,
                     const struct instants *instants, struct instant_span span)
{
    struct course course = {record, space, paths, instants, span, .lines = &levels->lines};
    const struct heap_space *totals = &record->spaces[space];
    VECTOR_EACH (lane, &record->lanes)
        follow_lane(&course, lane);
    raise_highest(&course, instants_next(instants, totals->peak_s), totals->of[HEAP_PEAK_BYTES]);
    add_course(levels, &course);
    levels->is_used |= space == RAW_SPACE_HEAP || totals->of[HEAP_ALLOCATIONS];
}

void heap_levels_store(struct heap_levels *levels, int rank, int rank_count, enum raw_space space,
                       struct store *store)
{
    static const double most_bytes = 0x1p62;
    struct lines_frame frame = {rank, rank_count, space, .total_bytes = levels->bytes};
    for (size_t n = 0; levels->is_used && n < MOST_INSTANTS; n++) {
        if (!levels->is_there[n])
            continue;
        frame.span = (struct instant_span){frame.span.end ? frame.span.first : n, n + 1};
        levels->bytes[n] = MIN(levels->bytes[n], most_bytes);
        double highest = MIN(levels->steady_bytes[n] + levels->spike_bytes[n], most_bytes);
        STORE_RUN(store, "INSERT INTO heap_level VALUES(?, ?, ?, ?, ?)", SQL_INTEGER(rank),
                  SQL_TEXT(heap_space_name(space)), SQL_INTEGER(n), SQL_INTEGER(levels->bytes[n]),
                  SQL_INTEGER(MAX(highest, levels->bytes[n])));
    }
    heap_lines_store(&levels->lines, &frame, store);
    *levels = (struct heap_levels){0};
}
