// Folded stacks, as flame graph tools read them: "main;solve;MPI_Wait 1200".
#include "formats/function_tree.h"
#include "formats/output.h"

static struct error *find_measure(const struct path_amounts *amounts, const char *key, size_t *out)
{
    AUTO_TEXT struct text keys = {0};
    for (*out = 0; *out < amounts->measure_count; ++*out) {
        if (!key || strcmp(key, amounts->measures[*out].key) == 0)
            return NULL;
        text_addf(&keys, "%s%s", keys.length ? ", " : "", amounts->measures[*out].key);
    }
    return error_new("--metric: this %s has no '%s'. Choose one of %s",
                     amounts->profile.selection->has_window ? "window" : "run", key, keys.bytes);
}

static void replace_separators(char *name)
{
    while ((name = strpbrk(name, "; ")))
        *name = *name == ';' ? ':' : '_';
}

// Adds the node's name to those of its callers. `ends` has where the stack ends at each depth.
static void enter(const struct path_amounts *amounts, const struct function_node *node,
                  struct text *stack, size_t *ends)
{
    stack->length = node->depth ? ends[node->depth - 1] : 0;
    text_add(stack, node->depth > 1 ? ";" : "");
    text_add(stack, amounts->functions.items[node->function]);
    ends[node->depth] = node->depth ? stack->length : 0;
}

static void put_stacks(const struct path_amounts *amounts, size_t measure, struct output *out)
{
    AUTO_FUNCTION_TREE struct function_tree tree = function_tree_of(amounts);
    AUTO_FREE double *own = memory_zeroed(tree.nodes.count, sizeof *own);
    AUTO_FREE size_t *ends = memory_zeroed(tree.nodes.count, sizeof *ends);
    AUTO_TEXT struct text stack = {0};
    for (size_t n = 0; n < amounts->profile.paths.count; n++)
        own[tree.node_of_path[n]] += amounts->own[n].of[measure];
    double unit = amounts->measures[measure].unit == IN_NANOSECONDS ? 1e3 : 1, carried = 0;
    for (size_t n = 0; n < tree.nodes.count; n++) {
        enter(amounts, &tree.nodes.items[n], &stack, ends);
        // What rounding takes from one stack goes to the next, so that the total is right.
        double whole = own[n] > 0 ? round((own[n] + carried) / unit) : 0;
        carried += own[n] - fmax(whole, 0) * unit;
        if (whole <= 0)
            continue;
        output_bytes(out, stack.bytes, stack.length);
        output_text(out, " ");
        output_unsigned(out, figure_whole(whole));
        output_text(out, "\n");
    }
}

struct error *folded_write(struct export_job *job)
{
    AUTO_PATH_AMOUNTS struct path_amounts amounts = {0};
    AUTO_OUTPUT struct output out = {0};
    size_t measure = 0;
    TRY(path_amounts_load(job, &amounts));
    TRY(find_measure(&amounts, job->metric, &measure));
    if (amounts.under->of[measure] == 0)
        text_addf(&job->notes, "the export is empty, since '%s' is 0 everywhere\n",
                  amounts.measures[measure].key);
    VECTOR_EACH (name, &amounts.functions)
        replace_separators(*name);
    TRY(output_open(&out, job->path));
    put_stacks(&amounts, measure, &out);
    return output_finish(&out);
}
