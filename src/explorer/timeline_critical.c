#include "explorer/timeline.h"
#include "trace/critical_path.h"

#include <sys/param.h>

enum { MOST_SEGMENTS = 50000, TICK_COUNT = 8192 };

typedef VECTOR(struct critical_segment) segments;

struct chain {
    const struct scene *scene;
    int64_t tick_ns;
    int64_t next_tick_ns; // The walk goes backwards.
    segments whole;       // Until there is one too many.
    segments ticks;
};

static void add_segment(void *context, const struct critical_segment *segment)
{
    struct chain *chain = context;
    int64_t from_ns = MAX(segment->from_ns, chain->scene->from_ns);
    int64_t to_ns = MIN(segment->to_ns, chain->scene->to_ns);
    if (to_ns <= from_ns)
        return;
    if (chain->whole.count <= MOST_SEGMENTS)
        *VECTOR_ADD(&chain->whole) = (struct critical_segment){segment->thread, from_ns, to_ns};
    for (; chain->next_tick_ns > from_ns; chain->next_tick_ns -= chain->tick_ns)
        if (chain->next_tick_ns <= to_ns)
            *VECTOR_ADD(&chain->ticks) = (struct critical_segment){
                segment->thread, chain->next_tick_ns - chain->tick_ns, chain->next_tick_ns};
}

json_t *scene_critical_path(const struct scene *scene)
{
    struct chain chain = {scene, (scene->to_ns - scene->from_ns) / TICK_COUNT + 1,
                          .next_tick_ns = scene->to_ns};
    critical_each_segment(&scene->trace, add_segment, &chain);
    bool is_whole = chain.whole.count <= MOST_SEGMENTS;
    const segments *kept = is_whole ? &chain.whole : &chain.ticks;
    json_t *table = json_pack("{sI}", "tickNs", (json_int_t)(is_whole ? 0 : chain.tick_ns));
    SCENE_COLUMN(scene, table, "lane", uint32_t, kept, item->thread);
    SCENE_COLUMN(scene, table, "endStepNs", double, kept, SCENE_STEP(to_ns));
    SCENE_COLUMN(scene, table, "lengthNs", double, kept, item->to_ns - item->from_ns);
    free(chain.whole.items);
    free(chain.ticks.items);
    return table;
}
