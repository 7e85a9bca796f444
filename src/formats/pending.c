#include "formats/pending.h"

#include <string.h>

struct pending_entry {
    struct pending_entry *next;
    struct pending_key key;
    char value[];
};

// The link that leads to the key's entry, or else the last of its bucket.
static struct pending_entry **link_to(const struct pending *map, struct pending_key key)
{
    const uint64_t golden = 0x9e3779b97f4a7c15;
    uint64_t hash = (key.kind * golden + key.number) * golden;
    struct pending_entry **link = &map->buckets[hash >> (64 - __builtin_ctzll(map->bucket_count))];
    while (*link && memcmp(&(*link)->key, &key, sizeof key) != 0)
        link = &(*link)->next;
    return link;
}

static void grow(struct pending *map)
{
    AUTO_FREE struct pending_entry **old = map->buckets;
    size_t old_count = map->bucket_count;
    map->bucket_count = old_count ? 2 * old_count : 64;
    map->buckets = memory_zeroed(map->bucket_count, sizeof(void *));
    for (size_t n = 0; n < old_count; n++)
        for (struct pending_entry *entry, *next = old[n]; (entry = next);) {
            next = TAKE(entry->next);
            *link_to(map, entry->key) = entry;
        }
}

static void free_chain(struct pending_entry *next)
{
    for (struct pending_entry *entry; (entry = next); free(entry))
        next = entry->next;
}

void pending_deinit(struct pending *map)
{
    for (size_t n = 0; n < map->bucket_count; n++)
        free_chain(map->buckets[n]);
    free_chain(map->spare);
    free(map->buckets);
}

void *pending_find(const struct pending *map, struct pending_key key)
{
    struct pending_entry *entry = map->count ? *link_to(map, key) : NULL;
    return entry ? entry->value : NULL;
}

void *pending_add(struct pending *map, struct pending_key key)
{
    if (map->count == map->bucket_count)
        grow(map);
    struct pending_entry **link = link_to(map, key);
    if (!*link) {
        *link = map->spare ? map->spare : memory_zeroed(1, sizeof **link + map->value_bytes);
        map->spare = TAKE((*link)->next);
        (*link)->key = key;
        memset((*link)->value, 0, map->value_bytes);
        map->count++;
    }
    return (*link)->value;
}

void pending_remove(struct pending *map, struct pending_key key)
{
    struct pending_entry **link = map->count ? link_to(map, key) : NULL;
    if (!link || !*link)
        return;
    struct pending_entry *entry = *link;
    *link = entry->next;
    entry->next = map->spare;
    map->spare = entry;
    map->count--;
}
