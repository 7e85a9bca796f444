#include "runtime/paths.h"

#include "runtime/sys.h"
#include "runtime/texts.h"

void paths_init(struct paths *paths, uint32_t lane, uint32_t most_nodes)
{
    paths->most_nodes = most_nodes;
    paths->nodes = TABLE_OF(RAW_NODES, lane, struct raw_node, RAW_NODE_FIXED);
    paths->costs = TABLE_OF(RAW_COSTS, lane, struct raw_cost, RAW_COST_FIXED);
}

static uint32_t known_child(const struct paths *paths, uint32_t parent, uint64_t frame)
{
    return (uintptr_t)index_find(&paths->node_index, frame, parent);
}

uint32_t paths_child(struct paths *paths, uint32_t parent, uint64_t frame)
{
    uintptr_t id = known_child(paths, parent, frame);
    if (id)
        return id;
    const struct raw_node *node =
        table_add(&paths->nodes, &(struct raw_node){.parent = parent, .frame = frame});
    id = node ? table_id_of(node, sizeof *node) : 0;
    return id && index_add(&paths->node_index, frame, parent, (void *)id) ? id : 0;
}

uint32_t paths_mark(struct paths *paths, enum raw_mark mark)
{
    return paths_child(paths, 0, mark);
}

// In this order a jump out of a signal handler leaves a true path.
static void remember(struct paths *paths, uint32_t depth, uint64_t frame, uint32_t node)
{
    paths->last_depth = depth;
    SIGNAL_FENCE();
    paths->last[depth].frame = frame;
    paths->last[depth].id = node;
    SIGNAL_FENCE();
    paths->last_depth = depth + 1;
}

uint32_t paths_node(struct paths *paths, const struct unwinder *unwinder)
{
    bool is_full = paths->node_index.count >= paths->most_nodes;
    const uint64_t *outermost = unwinder->frames + unwinder->frame_count - 1;
    uint32_t node = unwinder->base.root, depth = 0;
    if (node != paths->last_root)
        paths->last_depth = 0;
    SIGNAL_FENCE();
    paths->last_root = node;
    while (depth < paths->last_depth && depth < unwinder->frame_count &&
           paths->last[depth].frame == *(outermost - depth))
        node = paths->last[depth++].id;
    for (; depth < unwinder->frame_count; depth++) {
        uint64_t frame = *(outermost - depth);
        node = is_full ? known_child(paths, node, frame) : paths_child(paths, node, frame);
        if (!node)
            break;
        remember(paths, depth, frame, node);
    }
    if (node || !is_full)
        return node;
    node = paths_mark(paths, RAW_MARK_TOO_MANY);
    return node ? paths_child(paths, node, unwinder->frames[0]) : 0;
}

struct raw_cost *paths_cost(struct paths *paths, uint32_t node, const struct operation *operation,
                            uint32_t file)
{
    uint64_t place = (uint64_t)node << 32 | file;
    struct raw_cost *cost = index_find(&paths->cost_index, place, (uintptr_t)operation);
    if (cost || !node)
        return cost;
    uint32_t name = operation->name ? texts_add(operation->name) : 0;
    if (operation->name && !name)
        return NULL;
    cost = table_add(
        &paths->costs,
        &(struct raw_cost){.node = node, .kind = operation->kind, .name = name, .file = file});
    return cost && index_add(&paths->cost_index, place, (uintptr_t)operation, cost) ? cost : NULL;
}
