// A hash map for things that come and go, such as open requests: its memory follows what it holds
// at one time. A zeroed map with its `value_bytes` set is empty.
#pragma once

#include "base/memory.h"

#include <stdint.h>

struct pending_key {
    uint64_t kind;
    uint64_t number;
};

struct pending {
    size_t value_bytes;
    size_t count;
    size_t bucket_count;
    struct pending_entry **buckets;
    struct pending_entry *spare;
};

void pending_deinit(struct pending *map);
// The value, or NULL.
void *pending_find(const struct pending *map, struct pending_key key);
// The value, which is zeroed if the key is new. It stays where it is until it is removed.
void *pending_add(struct pending *map, struct pending_key key);
void pending_remove(struct pending *map, struct pending_key key);
