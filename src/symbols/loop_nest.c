// An edge to an ancestor in a depth-first search closes a loop, which holds the descendants that
// reach that edge. Inner loops are found first and collapsed, so the time is nearly linear.
#include "symbols/code.h"

struct edge {
    uint32_t from, to;
    uint32_t next_out, next_in; // Edges and nodes count from 1 here, so that 0 is none.
};

struct node {
    uint32_t first_out, first_in;
    uint32_t entered; // When the search came to it, from 1.
    uint32_t last;    // The highest `entered` among its descendants.
    uint32_t leader;  // The header of a loop that has swallowed it, or itself.
};

struct graph {
    struct code *code;
    struct node *nodes;
    struct edge *edges;
    uint32_t edge_count;
    VECTOR(uint32_t) visits; // Nodes by `entered`.
    VECTOR(uint32_t) stack;
    uint32_t next_order;
};

static void add_edge(struct graph *graph, uint32_t from, uint32_t to)
{
    if (to == CODE_NONE)
        return;
    graph->edges[graph->edge_count++] =
        (struct edge){from, to, graph->nodes[from].first_out, graph->nodes[to].first_in};
    graph->nodes[from].first_out = graph->nodes[to].first_in = graph->edge_count;
    struct step *step = &graph->code->steps.items[to];
    if (step->previous == CODE_NONE || from >= to)
        step->previous = from;
}

// What nothing leads to is taken for a case of the nearest `switch` before it.
static void add_edges(struct graph *graph, uint32_t entry)
{
    struct code *code = graph->code;
    for (uint32_t n = 0; n < code->steps.count; n++)
        add_edge(graph, n, code->steps.items[n].target);
    for (uint32_t n = 0, dispatch = CODE_NONE; n < code->steps.count; n++) {
        const struct instruction *instruction = &code->steps.items[n].instruction;
        bool is_orphan = !graph->nodes[n].first_in && n != entry;
        if (is_orphan && instruction->effect == EFFECT_PADDING)
            continue;
        if (is_orphan && dispatch != CODE_NONE)
            add_edge(graph, dispatch, n);
        add_edge(graph, n, code_next(code, n));
        if (instruction->flow == FLOW_JUMP && !instruction->target)
            dispatch = n;
    }
}

static void enter(struct graph *graph, uint32_t n)
{
    if (graph->nodes[n].entered)
        return;
    *VECTOR_ADD(&graph->visits) = *VECTOR_ADD(&graph->stack) = n;
    graph->nodes[n].entered = graph->visits.count;
    graph->nodes[n].leader = n;
}

static void search_from(struct graph *graph, uint32_t root)
{
    for (enter(graph, root); graph->stack.count;) {
        uint32_t n = graph->stack.items[graph->stack.count - 1];
        struct node *node = &graph->nodes[n];
        if (node->first_out) {
            const struct edge *edge = &graph->edges[node->first_out - 1];
            node->first_out = edge->next_out;
            enter(graph, edge->to);
        } else {
            node->last = graph->visits.count;
            graph->code->steps.items[n].order = --graph->next_order;
            graph->stack.count--;
        }
    }
}

static uint32_t leader_of(struct graph *graph, uint32_t n)
{
    while (graph->nodes[n].leader != n)
        n = graph->nodes[n].leader = graph->nodes[graph->nodes[n].leader].leader;
    return n;
}

// Stacks those of the header's descendants that lead to `n`.
static void stack_sources(struct graph *graph, uint32_t n, const struct node *header)
{
    for (uint32_t e = graph->nodes[n].first_in; e; e = graph->edges[e - 1].next_in) {
        uint32_t from = graph->edges[e - 1].from, entered = graph->nodes[from].entered;
        if (entered >= header->entered && entered <= header->last)
            *VECTOR_ADD(&graph->stack) = from;
    }
}

static void collect_loop(struct graph *graph, uint32_t header)
{
    struct code *code = graph->code;
    stack_sources(graph, header, &graph->nodes[header]);
    if (!graph->stack.count)
        return;
    uint32_t loop = code->steps.items[header].loop = code->loops.count;
    *VECTOR_ADD(&code->loops) = (struct code_loop){header, CODE_NONE, true};
    while (graph->stack.count) {
        uint32_t n = leader_of(graph, graph->stack.items[--graph->stack.count]);
        if (n == header)
            continue;
        graph->nodes[n].leader = header;
        struct step *step = &code->steps.items[n];
        if (step->loop == CODE_NONE) {
            step->loop = loop;
        } else {
            code->loops.items[step->loop].parent = loop;
            code->loops.items[loop].is_innermost = false;
        }
        stack_sources(graph, n, &graph->nodes[header]);
    }
}

void code_find_loops(struct code *code, uint32_t entry)
{
    AUTO_FREE struct node *nodes = memory_zeroed(code->steps.count, sizeof *nodes);
    // Each instruction brings at most three: to its target, to the next, and from a switch.
    AUTO_FREE struct edge *edges = memory_zeroed(3 * code->steps.count, sizeof *edges);
    struct graph graph = {code, nodes, edges, .next_order = code->steps.count};
    VECTOR_EACH (step, &code->steps)
        step->loop = step->previous = CODE_NONE;
    add_edges(&graph, entry);
    if (entry != CODE_NONE)
        search_from(&graph, entry);
    for (uint32_t n = 0; n < code->steps.count; n++)
        search_from(&graph, n);
    for (size_t n = graph.visits.count; n--;)
        collect_loop(&graph, graph.visits.items[n]);
    free(graph.visits.items);
    free(graph.stack.items);
}
