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
    .caption = "Compute and timed calls with their callees, summed over all threads. Start-up "
               "code, the insides of run-time libraries and parked threads are left out.",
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
    const struct frame *frame;
    struct weight weight;
    const struct frame *call; // The call that brings it the most time.
    double call_s;
    size_t longest_child;
    bool is_shown;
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

static bool site_is_not_parked(const struct site *site)
{
    return site_has_path(site) && (site->is_main || strcmp(site->operation->kind, "wait") != 0);
}

static struct tree tree_init(const struct profile *profile, site_filter *filter)
{
    struct tree tree = {.total_s = tally_under_paths(profile, filter),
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
            (struct branch){.parent = parent, .depth = depth, .frame = &path->frame};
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

// The child that has most of the branch's time, or 0.
static size_t main_child(const struct branch *branches, size_t at)
{
    size_t child = branches[at].longest_child;
    return child && branches[child].weight.total_s > branches[at].weight.total_s / 2 ? child : 0;
}

// Shows a branch down to where its time goes, and returns the rows that are left. One that does not
// fit ends the choosing, and is shown in part only if that fills much of the table.
static size_t show_to_its_end(struct branch *branches, size_t first, size_t room, size_t rows)
{
    size_t length = 0;
    for (size_t at = first; at; at = main_child(branches, at))
        length++;
    if (length > room && room <= rows / 2)
        return 0;
    for (size_t at = first; at && room; at = main_child(branches, at), room--)
        branches[at].is_shown = true;
    return room;
}

// Links the longest branches to their parents, and returns how many are left out.
static size_t choose_branches(struct tree *tree, size_t rows)
{
    struct branch *branches = tree->branches.items;
    AUTO_VECTOR VECTOR(struct branch *) order = {0};
    for (size_t i = tree->branches.count - 1; i > 0; i--) {
        struct branch *parent = &branches[branches[i].parent];
        double total_s = branches[i].weight.total_s;
        // Rounding must not put a branch before its parent.
        parent->weight.total_s = fmax(parent->weight.total_s, total_s);
        if (!parent->longest_child || total_s > branches[parent->longest_child].weight.total_s)
            parent->longest_child = i;
        if (total_s > 0)
            *VECTOR_ADD(&order) = &branches[i];
    }
    VECTOR_SORT(&order, longest_first);
    for (size_t i = 0, room = rows; i < order.count && room; i++)
        if (!order.items[i]->is_shown)
            room = show_to_its_end(branches, order.items[i] - branches, room, rows);
    size_t left_out = 0;
    for (size_t i = order.count; i-- > 0;) {
        struct branch *branch = order.items[i], *parent = &branches[branch->parent];
        left_out += !branch->is_shown;
        if (branch->is_shown) {
            branch->sibling = parent->first_child;
            parent->first_child = branch - branches;
        }
    }
    return left_out;
}

static void add_branch(struct section *section, const struct branch *branch, double whole_s,
                       struct document *document)
{
    size_t depth = branch->depth - 1;
    const char *name =
        document_format(document, "%*s%s", (int)(depth < DEEPEST_INDENT ? depth : DEEPEST_INDENT),
                        "", branch->frame->function);
    SECTION_ADD_ROW(section, NUMBER(share_of(branch->weight.total_s, whole_s)),
                    NUMBER(branch->weight.total_s), NUMBER(branch->weight.compute_s),
                    FUNCTION(name, branch->frame->label), STACK(branch->call));
}

static size_t count_shown(const struct tree *tree)
{
    size_t count = 0;
    VECTOR_EACH (branch, &tree->branches)
        count += branch->is_shown;
    return count;
}

static void add_tree(struct tree *tree, const struct form *form, size_t rows,
                     struct document *document)
{
    struct section *section = document_add_section(document, form);
    size_t left_out = choose_branches(tree, rows);
    if (left_out)
        section->form.caption =
            document_format(document, "%s Add --top %zu for the %zu shorter branches.",
                            form->caption, count_shown(tree) + left_out, left_out);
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

// Of a run-time library, only the function that the program called is shown, and the timed call.
static bool is_inside_library(const struct profile *profile, const struct path *path)
{
    const struct path *paths = profile->paths.items;
    return !path->is_own && profile->functions.items[path->function].module &&
           paths[path->origin].is_own && path->origin != path->parent &&
           profile->functions.items[paths[path->parent].function].module;
}

void look_up_tree(const struct profile *profile, size_t rows, struct document *document)
{
    // A window of time does not know which threads are main.
    AUTO(tree_deinit)
    struct tree tree =
        tree_init(profile, profile->selection->has_window ? site_has_path : site_is_not_parked);
    AUTO_FREE size_t *branch_of = memory_zeroed(profile->paths.count, sizeof *branch_of);
    for (size_t i = 1; i < profile->paths.count; i++) {
        const struct path *path = &profile->paths.items[i];
        branch_of[i] = branch_of[path->parent];
        if (!path->is_start_up && !is_inside_library(profile, path))
            branch_of[i] = tree_add(&tree, branch_of[i], path, path->frame.caller, i);
    }
    add_tree(&tree, &tree_form, rows, document);
}

void look_up_callers(const struct profile *profile, const bool *is_chosen, size_t rows,
                     struct document *document)
{
    AUTO(tree_deinit) struct tree tree = tree_init(profile, site_has_path);
    const struct path *paths = profile->paths.items;
    // Only the outermost call of a recursive function counts, since it holds the others.
    AUTO_FREE bool *is_inside = memory_zeroed(profile->paths.count, sizeof *is_inside);
    for (size_t i = 1; i < profile->paths.count; i++) {
        is_inside[i] = is_inside[paths[i].parent] || is_chosen[paths[i].function];
        if (!is_inside[i] || is_inside[paths[i].parent])
            continue;
        for (size_t at = i, branch = 0; at && (at == i || !paths[at].is_start_up);
             at = paths[at].parent)
            branch = tree_add(&tree, branch, &paths[at], at == i ? NULL : &paths[at].frame, i);
    }
    add_tree(&tree, &callers_form, rows, document);
}
