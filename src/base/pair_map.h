// A hash map from two words to a number that is not 0, for entries that come and go.
// A zeroed map is empty.
#pragma once

#include <stddef.h>
#include <stdint.h>

struct pair_entry {
    uint64_t first;
    uint64_t second;
    uint64_t value; // 0 in a slot that is free.
};

struct pair_map {
    struct pair_entry *slots;
    size_t slot_count;
    size_t count;
};

void pair_map_deinit(struct pair_map *map);
// These two give 0 if there is no such key.
uint64_t pair_map_get(const struct pair_map *map, uint64_t first, uint64_t second);
uint64_t pair_map_remove(struct pair_map *map, uint64_t first, uint64_t second);
void pair_map_set(struct pair_map *map, uint64_t first, uint64_t second, uint64_t value);
