// The call paths of several runs as one tree. They are matched by the names of their functions
// alone, since ids, addresses and lines all change with a build. Direct recursion is one node.
#pragma once

#include "base/numbering.h"
#include "compare/compared_run.h"

struct named_node {
    struct frame frame; // With the line of one of its paths, in the last run that has it.
    uint32_t parent;
    uint32_t name;
    uint32_t depth;
    bool is_own;
};

// The first node is the root and no frame; each other comes after its parent.
struct named_tree {
    struct numbering names;
    VECTOR(struct named_node) nodes;
    size_t run_count;
    uint32_t **name_of_function; // For each run, as is the next.
    uint32_t **node_of_path;
};

// Numbers the names, so that they can be looked at before the tree is grown.
void named_tree_init(struct named_tree *tree, const struct compared_run *runs, size_t count);
// `is_skipped` has a flag for each name, or is NULL. Such a function counts as part of its caller.
// A tree may be grown anew.
void named_tree_grow(struct named_tree *tree, const struct compared_run *runs,
                     const bool *is_skipped);
void named_tree_deinit(struct named_tree *tree);

// Adds to the figure of each node those of all the nodes under it, in a new array.
double *named_tree_sum_callees(const struct named_tree *tree, const double *of_nodes);
// The function and its nearest callers, such as "dot < solve < main". The document owns it.
const char *named_tree_describe(const struct named_tree *tree, uint32_t node,
                                struct document *document);
// The name of compute that no sample fell in, which says nothing of the code; or NUMBERING_NONE.
size_t named_tree_find_unsampled(const struct named_tree *tree);
// The node's name as a cell.
union cell named_node_function(const struct named_node *node);
