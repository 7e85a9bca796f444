// What changed between two runs that were imported from callgrind. Its counts have no noise.
#include "analysis/events.h"
#include "analysis/names.h"
#include "compare/diff.h"

static const struct form list_form = {
    .key = "event_functions",
    .columns = COLUMNS({"event", NULL, UNIT_TEXT, 0}, {"name", NULL, UNIT_FUNCTION, 0},
                       {"old_self", NULL, UNIT_COUNT, 0}, {"new_self", NULL, UNIT_COUNT, 0}),
};

static const struct form table_form = {
    .chapter = "Functions",
    .caption = "Each function's own count, the largest change first.",
    .columns = COLUMNS({NULL, "Function", UNIT_FUNCTION, 0}, {NULL, "Old", UNIT_COUNT, 0},
                       {NULL, "New", UNIT_COUNT, 0}, {NULL, "Change", UNIT_FIGURE, 0},
                       {NULL, "By", UNIT_FIGURE, 0}),
};

struct step {
    size_t number; // Of the function's name.
    const char *name;
    double of[SIDE_COUNT];
};

static int largest_first(const void *left, const void *right)
{
    const struct step *a = left, *b = right;
    int order = COMPARE(fabs(b->of[NEW] - b->of[OLD]), fabs(a->of[NEW] - a->of[OLD]));
    return order ? order : COMPARE(a->number, b->number);
}

// Gives a sentence on the event.
static const char *add_event(const struct changes *changes,
                             const struct counted_event *events[SIDE_COUNT], struct section *list,
                             struct document *document)
{
    size_t count = changes->tree.names.keys.count;
    AUTO_FREE struct step *steps = memory_zeroed(count, sizeof *steps);
    for (enum side side = OLD; side < SIDE_COUNT; side++)
        for (size_t i = 0; i < changes->runs[side].profile.functions.count; i++) {
            struct step *step = &steps[changes->tree.name_of_function[side][i]];
            step->number = step - steps;
            step->name = changes->runs[side].profile.functions.items[i].name;
            step->of[side] += events[side]->of_functions[i];
        }
    qsort(steps, count, sizeof *steps, largest_first);
    const char *event = events[NEW]->name;
    struct section *table = document_add_section(document, &table_form);
    table->form.title = document_format(document, "%s by function", event);
    for (struct step *step = steps; step < steps + count && step->of[OLD] != step->of[NEW];
         step++) {
        double old = step->of[OLD], new = step->of[NEW];
        SECTION_ADD_ROW(list, TEXT(event), TEXT(step->name), NUMBER(old), NUMBER(new));
        SECTION_ADD_ROW(table, TEXT(step->name), NUMBER(old), NUMBER(new),
                        TEXT(diff_step(document, UNIT_COUNT, new - old)),
                        TEXT(diff_growth(document, old, new)));
    }
    if (!table->row_count)
        return document_format(document, "%s is the same in every function.", event);
    AUTO_FREE char *name = name_brief(steps->name);
    if (events[OLD]->count == events[NEW]->count)
        return document_format(document, "%s is the same in sum; %s changed most.", event, name);
    return document_format(document, "%s went from %s to %s (%s); %s changed most.", event,
                           diff_amount(document, UNIT_COUNT, events[OLD]->count),
                           diff_amount(document, UNIT_COUNT, events[NEW]->count),
                           diff_growth(document, events[OLD]->count, events[NEW]->count), name);
}

const char *diff_add_events(const struct changes *changes, struct document *document)
{
    AUTO_EVENTS struct events old = events_load(&changes->runs[OLD].profile, document);
    AUTO_EVENTS struct events new = events_load(&changes->runs[NEW].profile, document);
    struct section *list = document_add_section(document, &list_form);
    const char *verdict = NULL;
    VECTOR_EACH (later, &new.all)
        VECTOR_EACH (earlier, &old.all) {
            if (strcmp(earlier->name, later->name) != 0)
                continue;
            const struct counted_event *both[] = {[OLD] = earlier, [NEW] = later};
            const char *sentence = add_event(changes, both, list, document);
            verdict = verdict ? verdict : sentence;
        }
    return verdict ? verdict : "The runs have no event in common.";
}
