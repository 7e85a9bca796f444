// The tables of the functions and call paths whose time changed.
#include "analysis/names.h"
#include "analysis/tally.h"
#include "compare/diff.h"

// Shares of the run: of a change that people see, and of a call path that programs do.
static const double least_shown_share = 0.002, least_listed_share = 1e-4;
static const double least_told_growth = 0.03, least_doubted_growth = 0.01;

#define TIME_COLUMNS                                                             \
    {"old_s", NULL, UNIT_SECONDS, 0}, {"new_s", NULL, UNIT_SECONDS, 0},          \
        {"change_s", NULL, UNIT_SECONDS, 0}, {"noise_s", NULL, UNIT_SECONDS, 0}, \
    {                                                                            \
        "changed", NULL, UNIT_FLAG, 0                                            \
    }

static const struct form function_list = {
    .key = "functions", .columns = COLUMNS({"name", NULL, UNIT_FUNCTION, 0}, TIME_COLUMNS)};
static const struct form path_list = {
    .key = "call_paths", .columns = COLUMNS({"stack", NULL, UNIT_STACK, 0}, TIME_COLUMNS)};

static const struct column table_columns[] = {
    {NULL, "Function", UNIT_FUNCTION, 0}, {NULL, "Old", UNIT_SECONDS, 0},
    {NULL, "New", UNIT_SECONDS, 0},       {NULL, "Change", UNIT_FIGURE, 0},
    {NULL, "By", UNIT_FIGURE, 0},         {NULL, "Noise", UNIT_SECONDS, 0},
    {NULL, "Reading", UNIT_TEXT, 0},
};

struct ranking {
    VECTOR(const struct change *) rows;
};

static int tier_of(const struct change *change)
{
    return change->reading != READING_CHANGED ? 0 : change_s(change) > 0 ? 1 : -1;
}

static int regressions_first(const void *left, const void *right)
{
    const struct change *a = *(struct change *const *)left, *b = *(struct change *const *)right;
    int order = COMPARE(tier_of(b), tier_of(a));
    order = order ? order : COMPARE(b->likely_s, a->likely_s);
    order = order ? order : COMPARE(change_s(b), change_s(a));
    return order ? order : COMPARE(a, b);
}

static struct ranking rank_changes(const struct change *all, size_t count, double least_s)
{
    struct ranking ranking = {0};
    for (size_t i = 0; i < count; i++)
        if (change_longer_s(&all[i]) > least_s)
            *VECTOR_ADD(&ranking.rows) = &all[i];
    VECTOR_SORT(&ranking.rows, regressions_first);
    return ranking;
}

static const struct named_node *node_of(const struct changes *changes, const struct change *change)
{
    return &changes->tree.nodes.items[change->node];
}

static void add_list(const struct changes *changes, const struct ranking *ranking,
                     const struct form *form, struct document *document)
{
    struct section *section = document_add_section(document, form);
    VECTOR_EACH (row, &ranking->rows) {
        const struct frame *frame = &node_of(changes, *row)->frame;
        SECTION_ADD_ROW(section, form == &path_list ? STACK(frame) : TEXT(frame->function),
                        NUMBER((*row)->seconds[OLD]), NUMBER((*row)->seconds[NEW]),
                        NUMBER(change_s(*row)), NUMBER((*row)->noise_s),
                        NUMBER((*row)->reading == READING_CHANGED));
    }
}

static const char *words_of_reading(const struct change *change)
{
    bool grew = change_s(change) > 0;
    switch (change->reading) {
    case READING_CHANGED:
        return grew ? "SLOWER" : "FASTER";
    case READING_DOUBTFUL:
        return grew ? "perhaps slower" : "perhaps faster";
    case READING_FOLLOWS:
        return "only waits";
    default:
        return "noise";
    }
}

// What shrank is read from the end of the ranking, so that each table leads with what counts.
static void add_table(const struct changes *changes, const struct ranking *ranking,
                      struct form form, bool of_paths, bool of_growth, struct document *document)
{
    struct column *columns =
        document_copy_columns(document, table_columns, COUNT_OF(table_columns));
    columns[0] = of_paths ? (struct column){NULL, "Call path", UNIT_SITE, 0} : columns[0];
    form.columns = columns;
    struct section *section = document_add_section(document, &form);
    for (size_t i = 0, count = ranking->rows.count; i < count; i++) {
        const struct change *row = ranking->rows.items[of_growth ? i : count - 1 - i];
        const struct named_node *node = node_of(changes, row);
        if ((of_growth ? 1 : -1) * change_s(row) <= least_shown_share * changes->total_s ||
            (of_paths && row->reading == READING_NOISE))
            continue;
        SECTION_ADD_ROW(
            section,
            of_paths ? SITE(named_tree_describe(&changes->tree, row->node, document), &node->frame)
                     : named_node_function(node),
            NUMBER(row->seconds[OLD]), NUMBER(row->seconds[NEW]),
            TEXT(diff_step(document, UNIT_SECONDS, change_s(row))),
            TEXT(diff_growth(document, row->seconds[OLD], row->seconds[NEW])), NUMBER(row->noise_s),
            TEXT(words_of_reading(row)));
    }
}

static void add_tables(const struct changes *changes, const struct ranking *ranking, bool of_paths,
                       struct document *document)
{
    const char *chapter = of_paths ? "Call paths" : "Functions";
    struct form form = {
        .chapter = chapter,
        .title = document_format(document, "%s that take longer", chapter),
        .caption = of_paths ? "Each function is followed by its callers. Noise is left out."
                            : "Without callees, summed over ranks and threads; the likeliest "
                              "regression first. A change counts if it passes the noise."};
    add_table(changes, ranking, form, of_paths, true, document);
    form.title = document_format(document, "%s that take less", chapter);
    form.caption = NULL;
    add_table(changes, ranking, form, of_paths, false, document);
}

static void add_flames(const struct changes *changes, struct document *document)
{
    size_t count = changes->tree.nodes.count;
    AUTO_FREE double *old_s = memory_zeroed(count, sizeof *old_s);
    AUTO_FREE double *new_s = memory_zeroed(count, sizeof *new_s);
    AUTO_FREE bool *is_changed = memory_zeroed(count, sizeof *is_changed);
    for (size_t i = 0; i < count; i++) {
        old_s[i] = changes->paths[i].seconds[OLD];
        new_s[i] = changes->paths[i].seconds[NEW];
        is_changed[i] = changes->paths[i].reading == READING_CHANGED;
    }
    diff_add_flames(&changes->tree,
                    &(struct flame_amounts){"Time", UNIT_SECONDS, {old_s, new_s}, is_changed},
                    document);
}

static void note_inlined(const struct changes *changes, struct document *document)
{
    size_t count = 0, example = 0;
    for (size_t i = changes->tree.names.keys.count; i-- > 0;) {
        count += changes->is_inlined[i];
        example = changes->is_inlined[i] ? i : example;
    }
    if (!count)
        return;
    AUTO_FREE char *name = name_brief(numbering_key(&changes->tree.names, example));
    const char *others = count > 1 ? document_format(document, " and %zu more", count - 1) : "";
    comparison_add_note(document,
                        document_format(document,
                                        "One build has no debug information and seems to have "
                                        "inlined %s%s, whose time is given to the caller in both "
                                        "runs. Build with -g to keep them apart.",
                                        name, others));
}

static const char *tell(const struct changes *changes, const struct change *change,
                        struct document *document)
{
    AUTO_FREE char *name = name_of_function(&node_of(changes, change)->frame);
    return document_format(document, "%s (%s, %s)", name,
                           diff_step(document, UNIT_SECONDS, change_s(change)),
                           diff_growth(document, change->seconds[OLD], change->seconds[NEW]));
}

struct named_time {
    uint32_t name;
    double time_s;
};

// For each name, how long the ranks would wait for the one that computes most in it.
static double *find_uneven_s(const struct changes *changes, enum side side)
{
    const struct profile *profile = &changes->runs[side].profile;
    AUTO_NUMBERING struct numbering keys = {0};
    AUTO_VECTOR VECTOR(struct named_time) times = {0};
    VECTOR_EACH (site, &profile->sites) {
        if (!site_is_compute(site) || !site->is_main)
            continue;
        uint32_t node = changes->tree.node_of_path[side][site->path];
        VECTOR_EACH (part, &site->by_rank) {
            uint32_t key[] = {changes->tree.nodes.items[node].name, part->rank};
            size_t n = numbering_add(&keys, key, sizeof key);
            if (n >= times.count)
                VECTOR_ADD(&times)->name = key[0];
            times.items[n].time_s += part->time_s;
        }
    }
    double *uneven_s = memory_zeroed(changes->tree.names.keys.count, sizeof *uneven_s);
    VECTOR_EACH (time, &times)
        uneven_s[time->name] = fmax(uneven_s[time->name], time->time_s * profile->ranks.count);
    VECTOR_EACH (time, &times)
        uneven_s[time->name] -= time->time_s;
    return uneven_s;
}

// The function whose time was spread so much less evenly as to explain most of a wait, or NULL.
static const struct change *find_awaited(const struct changes *changes, const struct change *wait)
{
    if (wait->activity != ACTIVITY_MPI)
        return NULL;
    AUTO_FREE double *old_s = find_uneven_s(changes, OLD);
    AUTO_FREE double *new_s = find_uneven_s(changes, NEW);
    const struct change *awaited = NULL;
    double most_s = change_s(wait) / 2;
    for (size_t name = 0; name < changes->tree.names.keys.count; name++)
        if (new_s[name] - old_s[name] > most_s) {
            most_s = new_s[name] - old_s[name];
            awaited = &changes->functions[name];
        }
    return awaited;
}

static const char *tell_slower(const struct changes *changes, const struct change *change,
                               struct document *document)
{
    const struct change *awaited = find_awaited(changes, change);
    if (!awaited)
        return document_format(document, "%s got slower", tell(changes, change, document));
    AUTO_FREE char *name = name_of_function(&node_of(changes, awaited)->frame);
    return document_format(document, "%s is spread less evenly over the ranks, so %s waits longer",
                           name, tell(changes, change, document));
}

static const char *tell_changed(const struct changes *changes, const struct change *first,
                                const struct change *last, size_t count, struct document *document)
{
    struct text words = {0};
    if (tier_of(first) > 0)
        text_add(&words, tell_slower(changes, first, document));
    if (tier_of(last) < 0)
        text_addf(&words, "%s%s got faster", words.length ? " and " : "",
                  tell(changes, last, document));
    size_t others = count - (tier_of(first) > 0) - (tier_of(last) < 0);
    if (others)
        text_addf(&words, ", and %zu more function%s changed", others, others > 1 ? "s" : "");
    return document_own(document, text_take(&words));
}

// 0 if the runs do little of it.
static double compute_growth(const struct changes *changes, const struct ranking *ranking)
{
    double seconds[SIDE_COUNT] = {0};
    VECTOR_EACH (row, &ranking->rows)
        for (enum side side = OLD; side < SIDE_COUNT; side++)
            seconds[side] += (*row)->activity == ACTIVITY_COMPUTE ? (*row)->seconds[side] : 0;
    return seconds[OLD] > changes->total_s / 4 ? seconds[NEW] / seconds[OLD] - 1 : 0;
}

static const char *cause_of(const struct changes *changes, const struct ranking *ranking,
                            struct document *document)
{
    static const char none[] = "no function changed beyond noise";
    if (!ranking->rows.count)
        return "neither run has time in any function";
    const struct change *first = ranking->rows.items[0];
    const struct change *last = ranking->rows.items[ranking->rows.count - 1];
    size_t count = 0;
    VECTOR_EACH (row, &ranking->rows)
        count += (*row)->reading == READING_CHANGED;
    if (count)
        return tell_changed(changes, first, last, count, document);
    double growth = changes->runs[NEW].wall_s / changes->runs[OLD].wall_s - 1;
    const struct change *suspect = growth < 0 ? last : first;
    bool explains = suspect->reading == READING_DOUBTFUL ||
                    change_s(suspect) / (growth * changes->total_s) > 0.5;
    if (fabs(growth) > least_told_growth && explains && suspect->likely_s * growth > 0)
        return document_format(document,
                               "the likeliest cause is %s, though two runs cannot tell that from "
                               "noise",
                               tell(changes, suspect, document));
    // Less waiting may hide from the wall time what a function lost.
    double wall_growth = growth;
    growth = compute_growth(changes, ranking);
    double lead = fabs(growth) > least_told_growth ? growth : wall_growth;
    suspect = lead < 0 ? last : first;
    if (fabs(lead) > least_doubted_growth && suspect->reading == READING_DOUBTFUL &&
        suspect->likely_s * lead > 0)
        return document_format(document,
                               "the likeliest change is in %s, though two runs cannot tell that "
                               "from noise",
                               tell(changes, suspect, document));
    if (fabs(growth) < least_told_growth)
        return none;
    return document_format(document, "%s, though compute as a whole takes %s %s", none,
                           comparison_percent(document, growth), growth > 0 ? "longer" : "less");
}

const char *diff_add_times(const struct changes *changes, struct document *document)
{
    AUTO_VECTOR struct ranking functions =
        rank_changes(changes->functions, changes->tree.names.keys.count, 0);
    AUTO_VECTOR struct ranking paths = rank_changes(changes->paths, changes->tree.nodes.count,
                                                    least_listed_share * changes->total_s);
    note_inlined(changes, document);
    add_list(changes, &functions, &function_list, document);
    add_list(changes, &paths, &path_list, document);
    add_tables(changes, &functions, false, document);
    add_flames(changes, document);
    add_tables(changes, &paths, true, document);
    return cause_of(changes, &functions, document);
}
