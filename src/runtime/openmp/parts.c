#include "runtime/openmp/parts.h"

#include "runtime/notes.h"
#include "runtime/thread.h"

#include <string.h>

static struct notes openers;

COLD static const struct opener *opener_add(struct lane *lane, const struct opener *outer,
                                            void *const *frame, const void *body, uint64_t scope)
{
    struct unwinder *unwinder = &lane->unwinder;
    if (recording.is_brief) {
        unwinder->frames[0] = RAW_MARK_BRIEF;
        unwinder->frame_count = 1;
        unwinder->caller_sp = 0;
    } else if (!unwind_frame(unwinder, this_thread.stack, frame)) {
        return NULL;
    }
    size_t bytes = unwinder->frame_count * sizeof *unwinder->frames;
    struct opener *opener =
        notes_add(&openers, (uintptr_t)lane->call.cost, scope, sizeof *opener + bytes);
    if (opener) {
        uintptr_t caller_bytes = unwinder->caller_sp ? unwinder->caller_sp - (uintptr_t)frame : 0;
        *opener = (struct opener){outer, rules_frame_at(&unwinder->rules, (uintptr_t)body),
                                  caller_bytes, unwinder->frame_count};
        memcpy(opener->frames, unwinder->frames, bytes);
    }
    return opener;
}

const struct opener *opener_find(struct lane *lane, const struct opener *outer, void *const *frame,
                                 const void *body)
{
    // A cost stands for its path, unless paths are not recorded. The table outlives a fork.
    uint64_t scope = (uintptr_t)outer ^ recording.id;
    const struct opener *opener = notes_find(&openers, (uintptr_t)lane->call.cost, scope);
    return LIKELY(opener) ? opener : opener_add(lane, outer, frame, body, scope);
}

// From the outermost region in, without recursion, since a worker's stack may be small.
static uint32_t node_of(struct paths *paths, const struct opener *opener)
{
    uint32_t node = 0;
    for (const struct opener *done = NULL, *next; done != opener; done = next) {
        for (next = opener; next->outer != done;)
            next = next->outer;
        for (uint32_t i = next->frame_count + 1; i > 0; i--)
            if (!(node = paths_child(paths, node, i > 1 ? next->frames[i - 2] : RAW_MARK_TEAM)))
                return 0;
    }
    return node;
}

static struct raw_team_part *part_add(struct nesting *nesting, const void *owner, uint64_t key,
                                      struct raw_team_part fresh)
{
    fresh.doing = RAW_DOING_NOTHING;
    struct raw_team_part *part = table_add(&nesting->parts, &fresh);
    return part && index_add(&nesting->part_index, (uintptr_t)owner, key, part) ? part : NULL;
}

struct raw_team_part *part_of_member(struct lane *lane, const struct opener *opener,
                                     uint32_t team_size, uint32_t number)
{
    uint64_t key = (uint64_t)team_size << 32 | number;
    struct raw_team_part *part = index_find(&lane->nesting.part_index, (uintptr_t)opener, key);
    if (LIKELY(part))
        return part;
    struct raw_team_part fresh = {.node = node_of(&lane->paths, opener),
                                  .team_size = team_size,
                                  .number = number,
                                  .body = opener->body};
    return fresh.node ? part_add(&lane->nesting, opener, key, fresh) : NULL;
}

struct raw_team_part *part_of_task(struct lane *lane, const struct raw_team_part *member,
                                   const void *maker)
{
    struct raw_team_part *part =
        index_find(&lane->nesting.part_index, (uintptr_t)member, (uintptr_t)maker);
    if (LIKELY(part))
        return part;
    uint64_t frame = maker ? rules_frame_at(&lane->unwinder.rules, (uintptr_t)maker - 1) : 0;
    frame = frame ? frame : RAW_MARK_UNKNOWN_CODE;
    struct raw_team_part fresh = {.node = member->node,
                                  .task_node = paths_child(&lane->paths, member->node, frame),
                                  .team_size = member->team_size,
                                  .number = member->number};
    return fresh.task_node ? part_add(&lane->nesting, member, (uintptr_t)maker, fresh) : NULL;
}
