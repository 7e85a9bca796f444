#include "formats/import/callgrind/graph.h"

#include <sys/param.h>

void graph_deinit(struct graph *graph)
{
    numbering_deinit(&graph->events);
    numbering_deinit(&graph->entry_keys);
    free(graph->entries.items);
    free(graph->costs.items);
    free(graph->first_entry);
    free(graph->next_entry);
    free(graph->is_in_cycle);
}

void graph_add(struct graph *graph, struct entry entry, const double *costs)
{
    uint32_t key[] = {entry.frame.function, entry.frame.file, entry.frame.line, entry.callee};
    size_t n = numbering_add(&graph->entry_keys, key, sizeof key);
    if (n == graph->entries.count) {
        *VECTOR_ADD(&graph->entries) = (struct entry){entry.frame, entry.callee, 0};
        for (size_t i = 0; i < graph_event_count(graph); i++)
            VECTOR_ADD(&graph->costs);
    }
    graph->entries.items[n].calls += entry.calls;
    for (size_t i = 0; i < graph_event_count(graph); i++)
        graph_costs(graph, &graph->entries.items[n])[i] += costs[i];
    graph->function_end = MAX(graph->function_end, MAX(entry.frame.function, entry.callee) + 1);
}

// A function in Tarjan's search for strongly connected components.
struct visit {
    uint32_t order, lowest; // 0 before it is reached.
    uint32_t caller;        // In the search.
    uint32_t below;         // On the stack of those whose component is not yet known.
    bool is_settled;
    const struct entry *entry;
};

struct search {
    struct visit *visits;
    uint32_t count, top;
};

static uint32_t enter(struct search *search, uint32_t function, uint32_t caller)
{
    search->count++;
    search->visits[function] =
        (struct visit){search->count, search->count, caller, .below = search->top};
    return search->top = function;
}

static uint32_t leave(struct search *search, uint32_t function, bool *is_in_cycle)
{
    struct visit *visits = search->visits, *visit = &visits[function];
    bool is_alone = search->top == function;
    while (visit->lowest == visit->order && !visit->is_settled) {
        visits[search->top].is_settled = true;
        is_in_cycle[search->top] = !is_alone;
        search->top = visits[search->top].below;
    }
    visits[visit->caller].lowest = MIN(visits[visit->caller].lowest, visit->lowest);
    return visit->caller;
}

static void find_cycles(struct graph *graph)
{
    AUTO_FREE struct visit *visits = memory_zeroed(graph->function_end, sizeof *visits);
    struct search search = {.visits = visits};
    for (uint32_t start = 1; start < graph->function_end; start++)
        for (uint32_t at = visits[start].order ? 0 : enter(&search, start, 0); at;) {
            const struct entry *entry = visits[at].entry = graph_next(graph, at, visits[at].entry);
            if (!entry)
                at = leave(&search, at, graph->is_in_cycle);
            else if (entry->callee && !visits[entry->callee].order)
                at = enter(&search, entry->callee, at);
            else if (entry->callee && !visits[entry->callee].is_settled)
                visits[at].lowest = MIN(visits[at].lowest, visits[entry->callee].order);
        }
}

void graph_link(struct graph *graph)
{
    graph->first_entry = memory_zeroed(graph->function_end, sizeof *graph->first_entry);
    graph->next_entry = memory_zeroed(graph->entries.count, sizeof *graph->next_entry);
    graph->is_in_cycle = memory_zeroed(graph->function_end, sizeof *graph->is_in_cycle);
    for (size_t n = graph->entries.count; n > 0; n--) {
        size_t *first = &graph->first_entry[graph->entries.items[n - 1].frame.function];
        graph->next_entry[n - 1] = *first;
        *first = n;
    }
    find_cycles(graph);
}

bool graph_has_calls(const struct graph *graph)
{
    VECTOR_EACH (entry, &graph->entries)
        if (entry->callee)
            return true;
    return false;
}

// What a function spends in calls of itself is among its other costs already.
static void store_event(const struct graph *graph, size_t event, const double *calls,
                        struct store *store)
{
    double sum = 0;
    bool has_calls = graph_has_calls(graph);
    for (uint32_t function = 1; function < graph->function_end; function++) {
        double total = 0;
        for (const struct entry *entry = NULL; (entry = graph_next(graph, function, entry));) {
            double cost = graph_costs(graph, entry)[event];
            total += entry->callee == function ? 0 : cost;
            sum += entry->callee ? 0 : cost;
        }
        STORE_RUN(store, "INSERT INTO import_function VALUES(?, ?, ?, ?)", SQL_INTEGER(event + 1),
                  SQL_INTEGER(function),
                  graph->is_in_cycle[function] || !has_calls ? SQL_NULL : SQL_REAL(total),
                  calls[function] > 0 ? SQL_REAL(calls[function]) : SQL_NULL);
    }
    STORE_RUN(store, "INSERT INTO event VALUES(?, ?, 'events', 'user')", SQL_INTEGER(event + 1),
              SQL_TEXT(numbering_key(&graph->events, event)));
    STORE_RUN(store, "INSERT INTO rank_event VALUES(?, 0, ?, 1, 1)", SQL_INTEGER(event + 1),
              SQL_REAL(sum));
}

void graph_store_totals(const struct graph *graph, struct store *store)
{
    AUTO_FREE double *calls = memory_zeroed(graph->function_end, sizeof *calls);
    VECTOR_EACH (entry, &graph->entries)
        calls[entry->callee] += entry->calls;
    for (size_t event = 0; event < graph_event_count(graph); event++)
        store_event(graph, event, calls, store);
}
