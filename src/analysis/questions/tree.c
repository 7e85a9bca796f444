// Who calls whom? Paths that differ only in their lines are one branch here.
#include "analysis/lookups.h"
#include "analysis/tally.h"
#include "base/numbering.h"

enum { DEEPEST_INDENT = 32 };

// clang-format off
#define BRANCH_COLUMNS(line_title)                                             \
    COLUMNS({NULL, "Share", UNIT_SHARE, 0}, {NULL, "Total", UNIT_SECONDS, 0},  \
            {NULL, "Compute", UNIT_SECONDS, 0}, {NULL, "Function", UNIT_FUNCTION, 0}, \
            {NULL, line_title, UNIT_PLACE, 0})
// clang-format on

static const struct form tree_form = {
    .title = "Call tree",
    .caption = "Compute and timed calls with their callees, summed over all threads.",
    .layout = LAYOUT_OUTLINE,
    .columns = BRANCH_COLUMNS("Called at"),
};

static const struct form callers_form = {
    .title = "Callers",
    .caption = "The function's time with its callees, shared out among the ways to reach it.",
    .layout = LAYOUT_OUTLINE,
    .columns = BRANCH_COLUMNS("Calls at"),
};

struct weight {
    double total_s;
    double compute_s;
};

struct branch {
    size_t parent;
    size_t depth;
    const char *function;
    struct weight weight;
    const struct frame *call; // The call that brings it the most time.
    double call_s;
    size_t first_child; // Among those that are shown, as is the next.
    size_t sibling;
};

// The first branch is the root, and each other comes after its parent.
struct tree {
    struct numbering keys;
    VECTOR(struct branch) branches;
    double *total_s; // Under each path, as is the next.
    double *compute_s;
};

static struct tree tree_init(const struct profile *profile)
{
    struct tree tree = {.total_s = tally_under_paths(profile, site_has_path),
                        .compute_s = tally_under_paths(profile, site_is_compute)};
    VECTOR_ADD(&tree.branches);
    return tree;
}

static void tree_deinit(struct tree *tree)
{
    numbering_deinit(&tree->keys);
    free(tree->branches.items);
    free(tree->total_s);
    free(tree->compute_s);
}

// Adds the time under the path `weighed` to the branch for the function of `path`.
static size_t tree_add(struct tree *tree, size_t parent, const struct path *path,
                       const struct frame *call, size_t weighed)
{
    size_t key[] = {parent, path->function};
    size_t number = 1 + numbering_add(&tree->keys, key, sizeof key);
    if (number == tree->branches.count) {
        size_t depth = tree->branches.items[parent].depth + 1;
        *VECTOR_ADD(&tree->branches) =
            (struct branch){.parent = parent, .depth = depth, .function = path->frame.function};
    }
    struct branch *branch = &tree->branches.items[number];
    branch->weight.total_s += tree->total_s[weighed];
    branch->weight.compute_s += tree->compute_s[weighed];
    if (call && call->answering == call && tree->total_s[weighed] > branch->call_s) {
        branch->call = call;
        branch->call_s = tree->total_s[weighed];
    }
    return number;
}

static int longest_first(const void *left, const void *right)
{
    const struct branch *a = *(struct branch *const *)left, *b = *(struct branch *const *)right;
    int order = COMPARE(b->weight.total_s, a->weight.total_s);
    return order ? order : COMPARE(a, b);
}

// Links the longest branches to their parents, and returns how many are left out.
static size_t choose_branches(struct tree *tree, size_t rows)
{
    struct branch *branches = tree->branches.items;
    AUTO_VECTOR VECTOR(struct branch *) order = {0};
    // Rounding must not put a branch before its parent.
    for (size_t i = tree->branches.count - 1; i > 0; i--) {
        struct weight *above = &branches[branches[i].parent].weight;
        above->total_s = fmax(above->total_s, branches[i].weight.total_s);
        if (branches[i].weight.total_s > 0)
            *VECTOR_ADD(&order) = &branches[i];
    }
    VECTOR_SORT(&order, longest_first);
    size_t shown = rows < order.count ? rows : order.count;
    for (size_t i = shown; i-- > 0;) {
        struct branch *parent = &branches[order.items[i]->parent];
        order.items[i]->sibling = parent->first_child;
        parent->first_child = order.items[i] - branches;
    }
    return order.count - shown;
}

static void add_branch(struct section *section, const struct branch *branch, double whole_s,
                       struct document *document)
{
    size_t depth = branch->depth - 1;
    const char *name =
        document_format(document, "%*s%s", (int)(depth < DEEPEST_INDENT ? depth : DEEPEST_INDENT),
                        "", branch->function);
    SECTION_ADD_ROW(section, NUMBER(share_of(branch->weight.total_s, whole_s)),
                    NUMBER(branch->weight.total_s), NUMBER(branch->weight.compute_s), TEXT(name),
                    STACK(branch->call));
}

static void add_tree(struct tree *tree, const struct form *form, size_t rows,
                     struct document *document)
{
    struct section *section = document_add_section(document, form);
    size_t left_out = choose_branches(tree, rows);
    if (left_out)
        section->form.caption = document_format(document, "%s --top shows %zu shorter branches.",
                                                form->caption, left_out);
    double whole_s = 0;
    VECTOR_EACH (branch, &tree->branches)
        whole_s += branch->depth == 1 ? branch->weight.total_s : 0;
    const struct branch *branches = tree->branches.items;
    for (size_t at = branches[0].first_child; at;) {
        add_branch(section, &branches[at], whole_s, document);
        size_t next = branches[at].first_child;
        for (; at && !next; at = branches[at].parent)
            next = branches[at].sibling;
        at = next;
    }
}

void look_up_tree(const struct profile *profile, size_t rows, struct document *document)
{
    AUTO(tree_deinit) struct tree tree = tree_init(profile);
    AUTO_FREE size_t *branch_of = memory_zeroed(profile->paths.count, sizeof *branch_of);
    for (size_t i = 1; i < profile->paths.count; i++) {
        const struct path *path = &profile->paths.items[i];
        branch_of[i] = tree_add(&tree, branch_of[path->parent], path, path->frame.caller, i);
    }
    add_tree(&tree, &tree_form, rows, document);
}

void look_up_callers(const struct profile *profile, const bool *is_chosen, size_t rows,
                     struct document *document)
{
    AUTO(tree_deinit) struct tree tree = tree_init(profile);
    const struct path *paths = profile->paths.items;
    // Only the outermost call of a recursive function counts, since it holds the others.
    AUTO_FREE bool *is_inside = memory_zeroed(profile->paths.count, sizeof *is_inside);
    for (size_t i = 1; i < profile->paths.count; i++) {
        is_inside[i] = is_inside[paths[i].parent] || is_chosen[paths[i].function];
        if (!is_inside[i] || is_inside[paths[i].parent])
            continue;
        for (size_t at = i, branch = 0; at; at = paths[at].parent)
            branch = tree_add(&tree, branch, &paths[at], at == i ? NULL : &paths[at].frame, i);
    }
    add_tree(&tree, &callers_form, rows, document);
}
