#include "base/pair_map.h"
#include "explorer/timeline.h"
#include "trace/outline.h"

struct arrow_end {
    uint64_t number;
    int64_t at_ns;
    uint32_t lane;
    bool is_send;
};

static void halve(struct arrows *arrows)
{
    arrows->halvings++;
    size_t count = 0;
    VECTOR_EACH (end, &arrows->ends)
        if (outline_message_outlasts(end->number, arrows->halvings))
            arrows->ends.items[count++] = *end;
    arrows->ends.count = count;
}

void arrows_add(struct arrows *arrows, const struct scene *scene, uint32_t lane,
                const struct event *event)
{
    EVENT_EACH_PART (part, event) {
        if (!outline_keeps_part(part, arrows->halvings) || arrows->halvings == MOST_HALVINGS)
            continue;
        bool is_send = part->type == PART_SEND;
        *VECTOR_ADD(&arrows->ends) = (struct arrow_end){
            part->number, is_send ? event->enter_ns : event->leave_ns, lane, is_send};
        if (arrows->ends.count > scene->room)
            halve(arrows);
    }
}

json_t *arrows_pack(struct arrows *arrows, const struct scene *scene)
{
    struct arrow {
        struct arrow_end send;
        struct arrow_end receive;
    };
    AUTO_FREE struct arrow_end *ends = arrows->ends.items;
    AUTO(pair_map_deinit) struct pair_map receives = {0};
    for (size_t n = 0; n < arrows->ends.count; n++)
        if (!ends[n].is_send)
            pair_map_set(&receives, ends[n].number, 0, n + 1);
    AUTO_VECTOR VECTOR(struct arrow) rows = {0};
    VECTOR_EACH (end, &arrows->ends) {
        uint64_t receive = end->is_send ? pair_map_get(&receives, end->number, 0) : 0;
        if (receive)
            *VECTOR_ADD(&rows) = (struct arrow){*end, ends[receive - 1]};
    }
    json_t *table = json_pack("{sI}", "oneIn", (json_int_t)1 << arrows->halvings);
    SCENE_COLUMN(scene, table, "sender", uint32_t, &rows, item->send.lane);
    SCENE_COLUMN(scene, table, "receiver", uint32_t, &rows, item->receive.lane);
    SCENE_COLUMN(scene, table, "sendStepNs", double, &rows, SCENE_STEP(send.at_ns));
    SCENE_COLUMN(scene, table, "flightNs", double, &rows, item->receive.at_ns - item->send.at_ns);
    return table;
}
