// Call paths as a tree of functions: paths that differ only in their lines are one branch here.
#pragma once

#include "analysis/profile.h"
#include "base/numbering.h"

#define AUTO_TREE AUTO(tree_deinit)

// Two amounts under each path, such as time and compute. The first decides what is shown.
struct tree_weights {
    double *first;
    double *second; // May be NULL.
};

struct branch {
    size_t parent;
    size_t depth;
    const struct path *path; // One of those that it stands for.
    double weight;
    double second_weight;
    const struct frame *call; // The call that brings it the most.
    double call_weight;
    size_t heaviest_child;
    bool is_line; // It stands for the line of `path`, a part of its parent's own weight.
    bool is_shown;
    size_t first_child; // Among those that are shown, as is the next.
    size_t sibling;
};

// The first branch is the root, and each other comes after its parent.
struct tree {
    struct numbering keys;
    VECTOR(struct branch) branches;
    struct tree_weights weights;
    uint32_t *branch_of; // For each path that has weight, in a tree from the top.
};

// Both take the weights over. From the outermost functions in, but for the paths that are skipped.
struct tree tree_from_top(const struct profile *profile, struct tree_weights weights,
                          const bool *is_skipped);
// From some functions out. `is_chosen` has a flag for each function of the profile.
struct tree tree_of_callers(const struct profile *profile, struct tree_weights weights,
                            const bool *is_chosen);
// Puts weight that the branch has already under a child for the line of `path`.
void tree_add_line(struct tree *tree, size_t parent, const struct path *path, double weight);
void tree_deinit(struct tree *tree);

// Chooses up to `most` branches to show, of at least that weight.
void tree_show_heaviest(struct tree *tree, size_t most, double least_weight);
// The branch that is shown after this one, callees first and the heaviest of them first; or 0.
size_t tree_next(const struct tree *tree, size_t at);
// Adds the `rows` heaviest. The form's columns are a share, both weights, a function and a place.
struct section *tree_add_outline(struct tree *tree, const struct form *form, size_t rows,
                                 struct document *document);
