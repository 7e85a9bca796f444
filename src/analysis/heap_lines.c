#include "analysis/heap_lines.h"

#include "analysis/names.h"

const struct heap_measure_words heap_measures[HEAP_MEASURE_COUNT] = {
    [HEAP_PEAK] = {"peak", "At the peak", UNIT_BYTES},
    [HEAP_ALLOCATIONS] = {"count", "Allocations", UNIT_COUNT},
    [HEAP_BYTES] = {"bytes", "Allocated", UNIT_BYTES},
    [HEAP_TEMPORARY] = {"temporary", "Temporary", UNIT_COUNT},
    [HEAP_UNFREED] = {"leaks", "Not freed", UNIT_BYTES},
    [HEAP_LEAKED] = {NULL, "Never freed", UNIT_BYTES},
    [HEAP_KEPT] = {NULL, "Libraries keep", UNIT_BYTES},
    [HEAP_HELD] = {NULL, "Last held", UNIT_BYTES},
};

// At some 50 ns a pair, fewer temporaries than this cost under a few milliseconds.
static const double least_churn = 50000, least_churn_share = 0.1;
static const double least_mapped_bytes = 1 << 20, least_mapped_share = 0.25;
static const double least_caller_share = 0.1;

enum heap_measure heap_leak_measure(const struct heap_space *space)
{
    const double *total = space->total.of;
    if (total[HEAP_HELD] > 0)
        return total[HEAP_HELD] < total[HEAP_UNFREED] ? HEAP_UNFREED : HEAP_HELD;
    return total[HEAP_LEAKED] > 0 ? HEAP_LEAKED : HEAP_KEPT;
}

bool heap_has_churn(const struct heap *heap)
{
    const double *total = heap->allocated.total.of;
    return total[HEAP_TEMPORARY] >= fmax(least_churn, least_churn_share * total[HEAP_ALLOCATIONS]);
}

bool heap_maps_much(const struct heap *heap)
{
    double own_bytes = 0;
    VECTOR_EACH (site, &heap->mapped.sites)
        own_bytes += heap->paths[site->path].is_kept ? 0 : site->amounts.of[HEAP_PEAK];
    return own_bytes >=
           fmax(least_mapped_bytes, least_mapped_share * heap->allocated.total.of[HEAP_PEAK]);
}

size_t heap_line_number(const struct profile *profile, uint32_t path, struct numbering *keys)
{
    const struct heap_path *figures = &profile->heap->paths[path];
    const struct path *named = &profile->paths.items[figures->named];
    uint32_t key[] = {figures->has_line ? named->file : 0,
                      figures->has_line ? (uint32_t)named->frame.line : named->function};
    return numbering_add(keys, key, sizeof key);
}

void heap_lines_gather(const struct profile *profile, struct heap_space *space)
{
    AUTO_NUMBERING struct numbering keys = {0};
    VECTOR_EACH (site, &space->sites) {
        size_t number = heap_line_number(profile, site->path, &keys);
        if (number == space->lines.count)
            VECTOR_ADD(&space->lines)->named = profile->heap->paths[site->path].named;
        struct heap_line *line = &space->lines.items[number];
        heap_amounts_add(&line->amounts, &site->amounts);
        *VECTOR_ADD(&line->sites) = site;
    }
}

static int largest_first(const void *left, const void *right)
{
    const struct ranked_line *a = left, *b = right;
    int order = COMPARE(b->amount, a->amount);
    return order ? order : COMPARE(a->line, b->line);
}

struct heap_ranking heap_lines_by(const struct heap_space *space, enum heap_measure measure)
{
    struct heap_ranking ranking = {0};
    VECTOR_EACH (line, &space->lines)
        if (line->amounts.of[measure] > 0)
            *VECTOR_ADD(&ranking.rows) = (struct ranked_line){line, line->amounts.of[measure]};
    VECTOR_SORT(&ranking.rows, largest_first);
    return ranking;
}

const struct heap_site *heap_line_top(const struct heap_line *line, enum heap_measure measure)
{
    const struct heap_site *top = line->sites.items[0];
    VECTOR_EACH (site, &line->sites)
        top = (*site)->amounts.of[measure] > top->amounts.of[measure] ? *site : top;
    return top;
}

// The nearest frame above the one that names the path, that is another function and says something.
static uint32_t caller_of(const struct profile *profile, uint32_t path)
{
    const struct heap_path *paths = profile->heap->paths;
    const struct path *frames = profile->paths.items;
    uint32_t at = paths[path].named, function = frames[at].function;
    do
        at = paths[frames[at].parent].named;
    while (at && (frames[at].function == function || (paths[at].is_vague && paths[at].has_line)));
    return paths[at].is_own ? at : 0;
}

static int largest_caller_first(const void *left, const void *right)
{
    const struct heap_caller *a = left, *b = right;
    int order = COMPARE(b->amount, a->amount);
    return order ? order : COMPARE(a->path, b->path);
}

struct heap_callers heap_line_callers(const struct profile *profile, const struct heap_line *line,
                                      enum heap_measure measure)
{
    AUTO_NUMBERING struct numbering keys = {0};
    AUTO_VECTOR VECTOR(struct heap_caller) all = {0};
    VECTOR_EACH (site, &line->sites) {
        uint32_t path = caller_of(profile, (*site)->path);
        size_t number = heap_line_number(profile, path, &keys);
        struct heap_caller *caller = number >= all.count ? VECTOR_ADD(&all) : &all.items[number];
        double amount = (*site)->amounts.of[measure];
        // So that the stack to show is a large one.
        caller->path = amount >= caller->amount / 2 ? path : caller->path;
        caller->amount += amount;
    }
    struct heap_callers callers = {0};
    if (all.count < 2 && !profile->heap->paths[line->named].is_vague)
        return callers;
    VECTOR_SORT(&all, largest_caller_first);
    VECTOR_EACH (caller, &all)
        if (callers.count < MOST_HEAP_CALLERS && caller->path &&
            caller->amount >= least_caller_share * line->amounts.of[measure])
            callers.all[callers.count++] = *caller;
    return callers;
}

char *heap_name_of_path(const struct profile *profile, uint32_t path)
{
    const struct heap_path *figures = &profile->heap->paths[path];
    const struct frame *named = &profile->paths.items[figures->named].frame;
    AUTO_FREE char *function =
        figures->has_line ? name_brief(named->function) : name_of_function(named);
    if (!figures->has_line)
        return TAKE(function);
    AUTO_FREE char *place = name_of_place(named);
    return string_format("%s (%s)", function, place);
}

// "std::vector" for any of its members, and "std::make_shared" for itself.
static char *name_of_standard(const char *folded)
{
    static const char *const known[][2] = {
        {"basic_string<", "string"},    {"_Vector_base", "vector"},
        {"_Rb_tree", "map or set"},     {"_Hashtable", "unordered_map or set"},
        {"_Map_base", "unordered_map"},
    };
    for (size_t i = 0; i < COUNT_OF(known); i++)
        if (strstr(folded, known[i][0]))
            return string_format("std::%s", known[i][1]);
    const char *name = name_without_scope(folded);
    while (strncmp(name, "__", 2) == 0 && name_without_scope(name))
        name = name_without_scope(name);
    return string_format("std::%.*s", (int)strcspn(name, "<:"), name);
}

// Neither PMPI_Init nor __strdup is the name that the user wrote.
static const char *as_written(const char *name)
{
    if (strncmp(name, "PMPI_", strlen("PMPI_")) == 0)
        return name + 1;
    return strncmp(name, "__", 2) == 0 ? name + 2 : name;
}

char *heap_way_of_site(const struct profile *profile, const struct heap_site *site)
{
    const struct heap_path *path = &profile->heap->paths[site->whole_path];
    if (path->is_loading && !path->has_line)
        return string_copy("at start-up");
    const char *entry = path->entry ? profile->paths.items[path->entry].frame.function : NULL;
    if (!entry || *entry == '[' || strstr(entry, "+0x") ||
        strncmp(entry, "operator new", strlen("operator new")) == 0)
        return NULL;
    AUTO_FREE char *folded = name_folded(entry);
    bool is_standard = strncmp(folded, "std::", strlen("std::")) == 0 && name_without_scope(folded);
    AUTO_FREE char *name = is_standard ? name_of_standard(folded) : name_brief(entry);
    const struct heap_path *called = &profile->heap->paths[path->entry];
    bool is_passing = path->entry > path->site || (called->is_own && called->is_vague);
    return string_format("%s %s", is_passing ? "through" : "in",
                         called->is_own ? name : as_written(name));
}
