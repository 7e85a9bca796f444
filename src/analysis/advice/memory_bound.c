// Which loops wait for memory, and how do they walk it?
#include "analysis/loop_advice.h"
#include "base/units.h"

static double saving_s(const struct stretch *stretch, const void *group)
{
    return loop_group_has(group, stretch->loop) ? stretch->times.all_s : 0;
}

static const char *describe_walk(const struct loop *loop, struct document *document)
{
    const struct walk *walk = &loop->walk;
    struct quantity size = format_bytes(walk->far_bytes);
    if (loop->limit == LIMIT_STREAMING)
        return document_format(
            document, "it streams through about %s again and again, with little arithmetic",
            size.text);
    if (loop->limit == LIMIT_INDIRECTION)
        return document_format(document, "it follows indexes or pointers all over about %s",
                               size.text);
    return document_format(document, "it goes through about %s in strides%s%s", size.text,
                           walk->stride_bytes > 0 ? " of " : "",
                           walk->stride_bytes > 0 ? format_bytes(walk->stride_bytes).text : "");
}

static const char *describe_evidence(const struct loop *loop, struct document *document)
{
    const double *cache_bytes = loop->processor->cache_bytes;
    struct text out = {0};
    if (loop->limit == LIMIT_STREAMING || loop->walk.stall_share < 0.5)
        text_addf(&out, "Each pass moves %.0f bytes for %.0f instructions.", loop->walk.pass_bytes,
                  loop->machine->instruction_count);
    else
        text_addf(&out, "%.0f%% of its samples fall just after those accesses.",
                  100 * loop->walk.stall_share);
    if (cache_bytes[1] > 0 && cache_bytes[2] > 0)
        text_addf(&out, " A core has %s of cache to itself, and shares %s.",
                  format_bytes(cache_bytes[1]).text, format_bytes(cache_bytes[2]).text);
    return document_own(document, text_take(&out));
}

static const char *const changes[] = {
    [LIMIT_STREAMING] = "Move fewer bytes: fuse the loops that use the same arrays, work on blocks "
                        "that fit in the cache, or store smaller numbers.",
    [LIMIT_STRIDES] = "Swap the loops or change the layout, so that the innermost loop runs along "
                      "memory: over the last index in C, and the first in Fortran.",
    [LIMIT_INDIRECTION] = "Store the data in the order in which it is visited: sort the indexes, "
                          "renumber the elements, or replace links by an array. With an array of "
                          "rows, let the innermost loop run along a row.",
};

void advise_memory_bound(const struct profile *profile, const struct loops *loops,
                         struct document *document)
{
    for (enum limit limit = LIMIT_STREAMING; limit <= LIMIT_INDIRECTION; limit++) {
        struct loop_group group = loop_group_of(loops, limit);
        if (!group.top)
            continue;
        struct advice advice = loop_advice_bound(profile, loops, saving_s, &group, document);
        advice.kind = "memory_bound";
        advice.stack = group.top->stack;
        advice.evidence = document_format(
            document, "The loop in %s waits for memory: %s. %s %s", loop_name(group.top, document),
            describe_walk(group.top, document), loop_group_cost(profile, &group, document),
            describe_evidence(group.top, document));
        advice.change = changes[limit];
        advice_give(profile, document, advice);
    }
}
