// The differential flame graph, and one of what the new run no longer has.
#include "analysis/tree.h"
#include "compare/diff.h"

// These keep the page small whatever the program.
enum { MOST_BOXES = 800 };
static const double least_box_share = 0.002;
// Growth from which a box is tinted, if it may be noise; and from which a change has its full hue.
static const double least_tinted = 0.03, strong_growth = 0.2;

static const struct column flame_columns[] = {
    [FLAME_DEPTH] = {NULL, "Depth", UNIT_INDEX, 0},
    [FLAME_SHARE] = {NULL, "Share", UNIT_SHARE, 0},
    [FLAME_AMOUNT] = {NULL, "Amount", UNIT_SECONDS, 0},
    [FLAME_FUNCTION] = {NULL, "Function", UNIT_FUNCTION, 0},
    [FLAME_CALL] = {NULL, "Called at", UNIT_PLACE, 0},
    [FLAME_IS_OWN] = {NULL, "The program's", UNIT_FLAG, 0},
    [FLAME_TONE] = {NULL, "Tone", UNIT_INDEX, 0},
    [FLAME_NOTE] = {NULL, "Change", UNIT_TEXT, 0},
};

// The amounts are with callees.
struct flames {
    const struct named_tree *tree;
    enum unit unit;
    const double *old, *new, *changed;
    struct document *document;
};

static int tone_of(const struct flames *flames, size_t node)
{
    double old = flames->old[node], new = flames->new[node], size = fmax(old, new);
    double changed = flames->changed[node];
    if (fabs(changed) > least_tinted * size && changed * (new - old) > 0)
        return (changed > 0 ? 1 : -1) * (fabs(changed) > strong_growth * size ? 3 : 2);
    return fabs(new - old) > least_tinted * size ? COMPARE(new, old) : 0;
}

static const char *note_of(const struct flames *flames, size_t node)
{
    struct document *document = flames->document;
    double old = flames->old[node], new = flames->new[node];
    const char *growth = diff_growth(document, old, new);
    return document_format(document, "From %s to %s: %s%s",
                           diff_amount(document, flames->unit, old),
                           diff_amount(document, flames->unit, new), growth ? growth : "the same",
                           growth && abs(tone_of(flames, node)) < 2 ? ", no clear change" : "");
}

static void add_flame(const struct flames *flames, struct form form, const double *widths,
                      double whole)
{
    struct column *columns =
        document_copy_columns(flames->document, flame_columns, COUNT_OF(flame_columns));
    columns[FLAME_AMOUNT].unit = flames->unit;
    form.chapter = "Flame graph";
    form.layout = LAYOUT_FLAME;
    form.columns = columns;
    struct section *section = document_add_section(flames->document, &form);
    const struct named_node *nodes = flames->tree->nodes.items;
    AUTO_TREE struct tree boxes = {0};
    for (size_t i = 0; i < flames->tree->nodes.count; i++)
        *VECTOR_ADD(&boxes.branches) =
            (struct branch){.parent = nodes[i].parent, .weight = widths[i]};
    tree_show_heaviest(&boxes, MOST_BOXES, least_box_share * whole);
    for (size_t at = tree_next(&boxes, 0); at; at = tree_next(&boxes, at))
        SECTION_ADD_ROW(section, NUMBER(nodes[at].depth - 1), NUMBER(widths[at] / whole),
                        NUMBER(widths[at]), named_node_function(&nodes[at]), STACK(NULL),
                        NUMBER(nodes[at].is_own), NUMBER(tone_of(flames, at)),
                        TEXT(note_of(flames, at)));
}

void diff_add_flames(const struct named_tree *tree, const struct flame_amounts *amounts,
                     struct document *document)
{
    AUTO_FREE double *old = named_tree_sum_callees(tree, amounts->of[OLD]);
    AUTO_FREE double *new = named_tree_sum_callees(tree, amounts->of[NEW]);
    AUTO_FREE double *own = memory_zeroed(tree->nodes.count, sizeof *own);
    for (size_t i = 0; i < tree->nodes.count; i++)
        own[i] = amounts->is_changed[i] ? amounts->of[NEW][i] - amounts->of[OLD][i] : 0;
    AUTO_FREE double *changed = named_tree_sum_callees(tree, own);
    for (size_t i = 0; i < tree->nodes.count; i++)
        own[i] = new[i] == 0 ? amounts->of[OLD][i] : 0;
    AUTO_FREE double *gone = named_tree_sum_callees(tree, own);
    const struct flames flames = {tree, amounts->unit, old, new, changed, document};
    add_flame(&flames,
              (struct form){.title = document_format(document, "%s in the new run", amounts->title),
                            .caption = "Each function lies under its caller, as wide as its share "
                                       "with all that it calls. Point at a box for its figures."},
              new, new[0]);
    add_flame(&flames,
              (struct form){.title = "Gone from the new run",
                            .caption = "Call paths that only the old run has, as wide as their "
                                       "share of it."},
              gone, old[0]);
}
