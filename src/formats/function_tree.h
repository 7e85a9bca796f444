// The call paths that have some amount, with those that differ only in their lines made one.
#pragma once

#include "formats/path_amounts.h"

#define AUTO_FUNCTION_TREE AUTO(function_tree_deinit)

struct function_node {
    uint32_t function;
    uint32_t depth;
};

struct function_tree {
    VECTOR(struct function_node) nodes; // Depth first, from a root that is no function.
    uint32_t *node_of_path;             // For a path without amounts, that of a caller.
};

struct function_tree function_tree_of(const struct path_amounts *amounts);
void function_tree_deinit(struct function_tree *tree);
