// What a callgrind file holds: costs by line, and by pair of caller and callee.
#pragma once

#include "formats/import/builder.h"

enum { MOST_EVENTS = 32 };

// The costs of a line itself, or of its calls of one function.
struct entry {
    struct built_frame frame;
    uint32_t callee; // A function's id, or 0.
    double calls;
};

struct graph {
    struct numbering events;
    struct numbering entry_keys;
    VECTOR(struct entry) entries;
    VECTOR(double) costs; // For each entry, one for each event.
    // From graph_link on. Arrays are by the id of a function.
    size_t function_end; // One more than the highest id.
    size_t *first_entry; // An index of the entries plus one, or 0,
    size_t *next_entry;  // as is this, which is by entry.
    bool *is_in_cycle;   // It calls itself by way of others.
};

static inline size_t graph_event_count(const struct graph *graph)
{
    return graph->events.keys.count;
}

static inline double *graph_costs(const struct graph *graph, const struct entry *entry)
{
    return graph->costs.items + (entry - graph->entries.items) * graph_event_count(graph);
}

// Whether it is a call of another function.
static inline bool entry_leaves(const struct entry *entry)
{
    return entry->callee && entry->callee != entry->frame.function;
}

// The entry of a function that follows `entry`, or its first if that is NULL. NULL at the end.
static inline const struct entry *graph_next(const struct graph *graph, uint32_t function,
                                             const struct entry *entry)
{
    size_t n =
        entry ? graph->next_entry[entry - graph->entries.items] : graph->first_entry[function];
    return n ? &graph->entries.items[n - 1] : NULL;
}

void graph_deinit(struct graph *graph);
void graph_add(struct graph *graph, struct entry entry, const double *costs);
// Call it once all entries are there.
void graph_link(struct graph *graph);
// Stores the events, and each function's calls and costs with its callees.
bool graph_has_calls(const struct graph *graph);
void graph_store_totals(const struct graph *graph, struct store *store);
// paths.c: makes call paths, and shares the costs of each line out among them.
struct error *graph_store_paths(const struct graph *graph, struct builder *builder);
