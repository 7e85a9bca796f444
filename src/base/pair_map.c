#include "base/pair_map.h"

#include "base/memory.h"

static size_t home_of(const struct pair_map *map, uint64_t first, uint64_t second)
{
    unsigned __int128 product =
        (unsigned __int128)(first * 0x9e3779b97f4a7c15 + second) * 0xd6e8feb86659fd93;
    return ((uint64_t)(product >> 64) ^ (uint64_t)product >> 32) & (map->slot_count - 1);
}

// The key's slot, or the free one where it would go.
static struct pair_entry *slot_of(const struct pair_map *map, uint64_t first, uint64_t second)
{
    for (size_t n = home_of(map, first, second);; n = (n + 1) & (map->slot_count - 1)) {
        struct pair_entry *slot = &map->slots[n];
        if (!slot->value || (slot->first == first && slot->second == second))
            return slot;
    }
}

void pair_map_deinit(struct pair_map *map)
{
    free(map->slots);
}

uint64_t pair_map_get(const struct pair_map *map, uint64_t first, uint64_t second)
{
    return map->count ? slot_of(map, first, second)->value : 0;
}

uint64_t pair_map_remove(struct pair_map *map, uint64_t first, uint64_t second)
{
    struct pair_entry *slot = map->count ? slot_of(map, first, second) : NULL;
    uint64_t value = slot ? slot->value : 0;
    if (!value)
        return 0;
    // Later entries move into the hole, if it lies on their way from home.
    size_t mask = map->slot_count - 1, hole = slot - map->slots;
    for (size_t n = (hole + 1) & mask; map->slots[n].value; n = (n + 1) & mask) {
        size_t home = home_of(map, map->slots[n].first, map->slots[n].second);
        if (((n - home) & mask) >= ((n - hole) & mask)) {
            map->slots[hole] = map->slots[n];
            hole = n;
        }
    }
    map->slots[hole].value = 0;
    map->count--;
    return value;
}

static void grow(struct pair_map *map)
{
    struct pair_map old = *map;
    map->slot_count = old.slot_count ? 2 * old.slot_count : 64;
    map->slots = memory_zeroed(map->slot_count, sizeof *map->slots);
    for (size_t n = 0; n < old.slot_count; n++)
        if (old.slots[n].value)
            *slot_of(map, old.slots[n].first, old.slots[n].second) = old.slots[n];
    free(old.slots);
}

void pair_map_set(struct pair_map *map, uint64_t first, uint64_t second, uint64_t value)
{
    if (2 * map->count >= map->slot_count)
        grow(map);
    struct pair_entry *slot = slot_of(map, first, second);
    map->count += !slot->value;
    *slot = (struct pair_entry){first, second, value};
}
