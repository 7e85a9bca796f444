#include "explorer/timeline.h"

struct glimpse {
    int64_t at_ns;
    int64_t worth_ns;
    uint32_t lane;
    uint32_t site;
};

void glimpses_add(struct glimpses *glimpses, const struct scene *scene, uint32_t lane,
                  const struct event *event)
{
    if (glimpses->seen++ & ((UINT64_C(1) << glimpses->halvings) - 1))
        return;
    *VECTOR_ADD(&glimpses->kept) =
        (struct glimpse){event->enter_ns, event->inside_ns, lane, event->site};
    if (glimpses->kept.count < scene->room)
        return;
    glimpses->halvings++;
    glimpses->kept.count /= 2;
    for (size_t n = 0; n < glimpses->kept.count; n++)
        glimpses->kept.items[n] = glimpses->kept.items[2 * n];
}

json_t *glimpses_pack(struct glimpses *glimpses, struct scene *scene)
{
    json_t *table = json_pack("{sI}", "oneIn", (json_int_t)1 << glimpses->halvings);
    SCENE_COLUMN(scene, table, "lane", uint32_t, &glimpses->kept, item->lane);
    SCENE_COLUMN(scene, table, "stepNs", double, &glimpses->kept, SCENE_STEP(at_ns));
    SCENE_COLUMN(scene, table, "worthNs", float, &glimpses->kept, item->worth_ns);
    SCENE_COLUMN(scene, table, "site", uint32_t, &glimpses->kept,
                 cast_number(&scene->sites, item->site));
    free(glimpses->kept.items);
    return table;
}
