#include "runtime/heap/sites.h"

#include "runtime/heap/allocator.h"
#include "runtime/wrapper.h"

#include <string.h>

enum {
    OFFSET_GROUP = 4,
    LONGEST_CHAIN = 8, // To try more shapes would cost as much as to unwind.
    // Frames of varying size give one path any number of hashes.
    SPARE_HASHES = 1 << 15,
    HASHES_PER_SITE = 2,
    // GCC needs half a million for one C++ file. With its index, a full tree takes 250 MB.
    MOST_NODES = 3 << 20,
};

struct path_shape {
    struct path_shape *next;
    void *const *frame;
    void *return_address;
    uint64_t seed;  // Of all the rest, so that two shapes never give the same hash.
    uint32_t count; // A multiple of OFFSET_GROUP.
    uint32_t offsets[];
};

void sites_init(struct sites *sites, uint32_t lane)
{
    sites->lane = lane;
    sites->unwinder.stays_witnessed = true;
    sites->table = TABLE_OF(RAW_HEAP_SITES, lane, struct heap_site, RAW_HEAP_SITE_FIXED);
    paths_init(&sites->paths, lane, MOST_NODES);
}

static void forget_shapes(struct sites *sites)
{
    if (sites->shape_bytes)
        memset(sites->chains, 0, sizeof sites->chains);
    sites->shape_bytes = 0;
}

void sites_use_stack(struct sites *sites, struct stack_bounds stack)
{
    if (stack.low != sites->stack.low || stack.high != sites->stack.high)
        forget_shapes(sites);
    sites->stack = stack;
}

static struct path_shape **chain_of(struct sites *sites, void *const *frame)
{
    return &sites->chains[hash_words((uintptr_t)frame[1] ^ (uintptr_t)frame << 16, 0) %
                          SHAPE_CHAINS];
}

// A sum with a random odd factor for each place. Two stacks agree in it by one chance in 2^55.
HOT uint64_t hash_stack(const struct path_shape *shape)
{
    const char *frame = (const char *)shape->frame;
    uint64_t hash = shape->seed;
    for (const uint32_t *at = shape->offsets, *end = at + shape->count; at < end;
         at += OFFSET_GROUP)
        hash =
            hash * 0xd6e8feb86659fd93 + (*(const uint64_t *)(frame + at[0]) * 0xa0761d6478bd642f +
                                         *(const uint64_t *)(frame + at[1]) * 0xe7037ed1a0b428db +
                                         *(const uint64_t *)(frame + at[2]) * 0x8ebc6af09c88c6e3 +
                                         *(const uint64_t *)(frame + at[3]) * 0x589965cc75374cc3);
    return hash;
}

// Makes the shape of the walk that was just made, in the room after the last shape.
static struct path_shape *draft_shape(struct sites *sites, void *const *frame)
{
    const struct unwinder *unwinder = &sites->unwinder;
    if (sites->generation != unwinder->rules.generation ||
        sites->shape_bytes + sizeof(struct path_shape) + sizeof(uint32_t[MOST_WITNESSES]) >
            SHAPE_BYTES)
        forget_shapes(sites);
    sites->generation = unwinder->rules.generation;
    struct path_shape *shape = (struct path_shape *)(sites->shapes + sites->shape_bytes);
    *shape =
        (struct path_shape){NULL, frame, frame[1], hash_words(sites->generation, (uintptr_t)frame),
                            (unwinder->witness_count + OFFSET_GROUP - 1) & -OFFSET_GROUP};
    for (uint32_t i = 0; i < shape->count; i++) {
        uintptr_t offset =
            (uintptr_t)unwinder->witnesses[i < unwinder->witness_count ? i : 0].address -
            (uintptr_t)frame;
        if (offset > UINT32_MAX)
            return NULL;
        shape->offsets[i] = offset;
        shape->seed = shape->seed * 0xd6e8feb86659fd93 + offset;
    }
    return shape;
}

static void keep_shape(struct sites *sites, struct path_shape *shape)
{
    struct path_shape **chain = chain_of(sites, shape->frame);
    int length = 1;
    for (struct path_shape *known = *chain; known; known = known->next) {
        if (known->seed == shape->seed && known->return_address == shape->return_address)
            return;
        if (++length == LONGEST_CHAIN)
            known->next = NULL;
    }
    sites->shape_bytes += sizeof *shape + shape->count * sizeof *shape->offsets;
    shape->next = *chain;
    *chain = shape;
}

static struct heap_site *add_site(struct sites *sites, struct index *index, uint64_t a, uint64_t b,
                                  struct raw_heap_site raw, struct heap_site *origin)
{
    struct heap_site *site = table_add(&sites->table, &(struct heap_site){.raw = raw});
    if (site)
        site->origin = origin ? origin : site;
    return site && index_add(index, a, b, site) ? site : NULL;
}

static struct heap_site *site_of_walk(struct sites *sites, enum raw_space space)
{
    uint32_t node = paths_node(&sites->paths, &sites->unwinder);
    struct heap_site *site = index_find(&sites->by_node, node, space);
    if (site || !node)
        return site;
    if (space == RAW_SPACE_HEAP)
        allocator_note_call();
    return add_site(sites, &sites->by_node, node, space,
                    (struct raw_heap_site){.node = node, .node_lane = sites->lane, .space = space},
                    NULL);
}

__attribute__((noinline)) static struct heap_site *
find_by_walking(struct sites *sites, void *const *frame, enum raw_space space)
{
    if (!unwind_frame(&sites->unwinder, sites->stack, frame))
        return NULL;
    struct path_shape *shape =
        sites->unwinder.is_witnessed && mappings_are_current(sites->unwinder.rules.generation)
            ? draft_shape(sites, frame)
            : NULL;
    if (!shape)
        return site_of_walk(sites, space);
    uint64_t hash = hash_stack(shape);
    keep_shape(sites, shape);
    struct heap_site *site = index_find(&sites->by_hash, hash, space);
    if (site || !(site = site_of_walk(sites, space)))
        return site;
    if (sites->by_hash.count > SPARE_HASHES + HASHES_PER_SITE * sites->by_node.count)
        index_clear(&sites->by_hash);
    index_add(&sites->by_hash, hash, space, site);
    return site;
}

struct heap_site *sites_find(struct sites *sites, void *const *frame, enum raw_space space)
{
    const struct path_shape *shape =
        LIKELY(mappings_are_current(sites->generation)) ? *chain_of(sites, frame) : NULL;
    for (; shape; shape = shape->next) {
        if (shape->frame != frame || shape->return_address != frame[1])
            continue;
        struct heap_site *site = index_find(&sites->by_hash, hash_stack(shape), space);
        if (LIKELY(site))
            return site;
    }
    return find_by_walking(sites, frame, space);
}

struct heap_site *sites_for_foreign(struct sites *sites, struct heap_site *foreign)
{
    struct heap_site *site = index_find(&sites->by_foreign_site, (uintptr_t)foreign, 0);
    return site ? site
                : add_site(sites, &sites->by_foreign_site, (uintptr_t)foreign, 0,
                           (struct raw_heap_site){.node = foreign->raw.node,
                                                  .node_lane = foreign->raw.node_lane,
                                                  .space = foreign->raw.space},
                           foreign);
}
