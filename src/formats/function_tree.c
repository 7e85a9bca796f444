#include "formats/function_tree.h"

#include "base/numbering.h"

// A node as it is first met, after its parent.
struct draft {
    struct function_node node;
    uint32_t parent;
    uint32_t size;       // With all under it.
    uint32_t place;      // In the tree.
    uint32_t next_place; // For a child.
};

// Gives the number of drafts.
static size_t merge_paths(const struct path_amounts *amounts, struct draft *drafts,
                          uint32_t *draft_of_path)
{
    AUTO_NUMBERING struct numbering keys = {0};
    for (size_t n = 1; n < amounts->profile.paths.count; n++) {
        const struct path *path = &amounts->profile.paths.items[n];
        uint32_t parent = draft_of_path[n] = draft_of_path[path->parent];
        if (figures_are_zero(&amounts->under[n]))
            continue;
        uint32_t key[] = {parent, path->function};
        draft_of_path[n] = 1 + numbering_add(&keys, key, sizeof key);
        drafts[draft_of_path[n]] = (struct draft){{path->function, path->depth}, parent, .size = 1};
    }
    return 1 + keys.keys.count;
}

struct function_tree function_tree_of(const struct path_amounts *amounts)
{
    size_t path_count = amounts->profile.paths.count;
    AUTO_FREE struct draft *drafts = memory_zeroed(path_count, sizeof *drafts);
    uint32_t *of_path = memory_zeroed(path_count, sizeof *of_path);
    size_t count = merge_paths(amounts, drafts, of_path);
    struct function_node *nodes = memory_zeroed(count, sizeof *nodes);
    for (size_t n = count - 1; n > 0; n--)
        drafts[drafts[n].parent].size += drafts[n].size;
    drafts[0].next_place = 1;
    for (struct draft *draft = drafts + 1; draft < drafts + count; draft++) {
        draft->place = drafts[draft->parent].next_place;
        draft->next_place = draft->place + 1;
        drafts[draft->parent].next_place += draft->size;
        nodes[draft->place] = draft->node;
    }
    for (size_t n = 0; n < path_count; n++)
        of_path[n] = drafts[of_path[n]].place;
    return (struct function_tree){{nodes, count, count}, of_path};
}

void function_tree_deinit(struct function_tree *tree)
{
    free(tree->nodes.items);
    free(tree->node_of_path);
}
