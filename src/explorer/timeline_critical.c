#include "explorer/timeline.h"
#include "trace/critical_ticks.h"

#include <sys/param.h>

enum { MOST_SEGMENTS = 50000 };

struct chain {
    const struct scene *scene;
    VECTOR(struct critical_segment) whole; // Until there is one too many.
    struct critical_ticks ticks;
};

static void add_segment(void *context, const struct critical_segment *segment)
{
    struct chain *chain = context;
    struct critical_segment within = {segment->thread, MAX(segment->from_ns, chain->scene->from_ns),
                                      MIN(segment->to_ns, chain->scene->to_ns)};
    if (within.to_ns <= within.from_ns)
        return;
    if (chain->whole.count <= MOST_SEGMENTS)
        *VECTOR_ADD(&chain->whole) = within;
    critical_ticks_add(&chain->ticks, &within);
}

static json_t *pack_segments(struct scene *scene, struct critical_segment *items, size_t count,
                             int64_t tick_ns)
{
    VECTOR(struct critical_segment) rows = {.items = items, .count = count};
    json_t *table = json_pack("{sI}", "tickNs", (json_int_t)tick_ns);
    SCENE_COLUMN(scene, table, "lane", uint32_t, &rows, cast_number(&scene->lanes, item->thread));
    SCENE_COLUMN(scene, table, "endStepNs", double, &rows, SCENE_STEP(to_ns));
    SCENE_COLUMN(scene, table, "lengthNs", double, &rows, item->to_ns - item->from_ns);
    return table;
}

json_t *scene_critical_path(struct scene *scene)
{
    struct chain chain = {scene, .ticks = critical_ticks_between(scene->from_ns, scene->to_ns)};
    if (scene->is_overview)
        chain.ticks = critical_ticks_load(&scene->trace);
    else
        critical_each_segment(&scene->trace, add_segment, &chain);
    json_t *table = scene->is_overview || chain.whole.count > MOST_SEGMENTS
                        ? pack_segments(scene, chain.ticks.all.items, chain.ticks.all.count,
                                        chain.ticks.tick_ns)
                        : pack_segments(scene, chain.whole.items, chain.whole.count, 0);
    free(chain.whole.items);
    free(chain.ticks.all.items);
    return table;
}
