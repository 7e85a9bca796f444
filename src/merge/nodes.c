#include "merge/nodes.h"

int64_t *nodes_modules(struct paths *paths, struct tables *tables)
{
    const struct table *table = &tables->lanes.items[0].of[RAW_MODULES];
    int64_t *ids = memory_zeroed(table->ids.count + 1, sizeof *ids), *id = ids;
    TABLE_EACH (struct raw_module, module, table) {
        const char *path = tables_text(tables, module->path);
        *id++ = path ? modules_add(&paths->modules, path, module) : 0;
    }
    return ids;
}

struct nodes nodes_over(struct paths *paths, struct tables *tables, const int64_t *modules,
                        const struct lane_tables *lane)
{
    const struct table *raw = &lane->of[RAW_NODES];
    return (struct nodes){paths, tables, raw, modules,
                          memory_zeroed(raw->ids.count + 1, sizeof(struct node))};
}

void nodes_deinit(struct nodes *nodes)
{
    free(nodes->all);
}

static struct node marked(struct nodes *nodes, struct node parent, const char *mark)
{
    return (struct node){paths_add_name(nodes->paths, parent.path, mark), .is_resolved = true};
}

static struct node lost(struct nodes *nodes, struct node parent, enum raw_table table)
{
    nodes->tables->damaged |= 1U << table;
    return marked(nodes, parent, MARK_DAMAGED);
}

static struct node node_under(struct nodes *nodes, struct node parent, uint64_t frame)
{
    static const char *const marks[] = {
        [RAW_MARK_UNKNOWN_CODE] = "[unknown code]", [RAW_MARK_BROKEN] = "[callers unknown]",
        [RAW_MARK_TOO_DEEP] = "[deeper stack]",     [RAW_MARK_TOO_MANY] = "[too many paths]",
        [RAW_MARK_GAP] = "[frames missing]",        [RAW_MARK_BRIEF] = MARK_BRIEF,
    };
    uint64_t address = frame & ((UINT64_C(1) << RAW_ADDRESS_BITS) - 1);
    if (frame == address)
        return marked(nodes, parent,
                      marks[frame && frame < COUNT_OF(marks) ? frame : RAW_MARK_UNKNOWN_CODE]);
    const struct table *modules = &nodes->tables->lanes.items[0].of[RAW_MODULES];
    size_t place = table_find(modules, frame >> RAW_ADDRESS_BITS);
    if (place == TABLE_NONE || !nodes->modules[place])
        return lost(nodes, parent, RAW_MODULES);
    parent.path = paths_add_address(nodes->paths, parent.path, nodes->modules[place], address);
    return parent;
}

// Climbs to the nearest node that is resolved, then comes down again. Stacks may be too deep for
// recursion.
struct node nodes_resolve(struct nodes *nodes, uint32_t id)
{
    AUTO_VECTOR VECTOR(size_t) way = {0};
    struct node node = {.is_whole = true, .is_resolved = true};
    for (uint32_t child = UINT32_MAX; id;) {
        size_t place = id < child ? table_find(nodes->raw, id) : TABLE_NONE;
        if (place == TABLE_NONE || nodes->all[place].is_resolved) {
            node = place == TABLE_NONE ? lost(nodes, node, RAW_NODES) : nodes->all[place];
            break;
        }
        *VECTOR_ADD(&way) = place;
        child = id;
        id = TABLE_ITEM(struct raw_node, nodes->raw, place)->parent;
    }
    while (way.count) {
        size_t place = way.items[--way.count];
        node = node_under(nodes, node, TABLE_ITEM(struct raw_node, nodes->raw, place)->frame);
        nodes->all[place] = node;
    }
    return node;
}
