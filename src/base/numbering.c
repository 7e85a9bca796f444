#include "base/numbering.h"

// FNV-1a, folded so that the low bits depend on the high ones too.
uint64_t hash_bytes(const void *bytes, size_t length)
{
    uint64_t hash = 0xcbf29ce484222325;
    for (size_t i = 0; i < length; i++)
        hash = (hash ^ ((const uint8_t *)bytes)[i]) * 0x100000001b3;
    return hash ^ hash >> 32;
}

// Most keys are a few words, and a word at a time is several times faster than hash_bytes.
static uint32_t hash_key(const void *key, size_t length)
{
    uint64_t hash = 0, word;
    for (; length >= sizeof word; length -= sizeof word, key = (const char *)key + sizeof word) {
        memcpy(&word, key, sizeof word);
        hash = (hash ^ word) * 0x9e3779b97f4a7c15;
        hash ^= hash >> 32;
    }
    return (hash ^ hash_bytes(key, length)) * 0x9e3779b97f4a7c15 >> 32;
}

void numbering_deinit(struct numbering *numbering)
{
    free(numbering->keys.items);
    free(numbering->slots);
    text_deinit(&numbering->bytes);
    *numbering = (struct numbering){0};
}

const char *numbering_key(const struct numbering *numbering, size_t number)
{
    return numbering->bytes.bytes + numbering->keys.items[number].offset;
}

// The slot that holds the key, or the empty one where it belongs.
static uint32_t *slot_for(const struct numbering *numbering, const void *key, size_t length,
                          uint32_t hash)
{
    for (size_t i = hash;; i++) {
        uint32_t *slot = &numbering->slots[i & (numbering->slot_count - 1)];
        if (!*slot)
            return slot;
        const struct numbered_key *held = &numbering->keys.items[*slot - 1];
        if (held->hash == hash && held->length == length &&
            memcmp(numbering_key(numbering, *slot - 1), key, length) == 0)
            return slot;
    }
}

static void grow(struct numbering *numbering)
{
    free(numbering->slots);
    numbering->slot_count = numbering->slot_count ? 2 * numbering->slot_count : 16;
    numbering->slots = memory_zeroed(numbering->slot_count, sizeof *numbering->slots);
    for (size_t n = 0; n < numbering->keys.count; n++) {
        const struct numbered_key *held = &numbering->keys.items[n];
        *slot_for(numbering, numbering_key(numbering, n), held->length, held->hash) = n + 1;
    }
}

size_t numbering_add(struct numbering *numbering, const void *key, size_t length)
{
    if (2 * numbering->keys.count >= numbering->slot_count)
        grow(numbering);
    uint32_t hash = hash_key(key, length);
    uint32_t *slot = slot_for(numbering, key, length, hash);
    if (!*slot) {
        *VECTOR_ADD(&numbering->keys) =
            (struct numbered_key){numbering->bytes.length, length, hash};
        text_add_bytes(&numbering->bytes, key, length);
        text_add_bytes(&numbering->bytes, "", 1);
        *slot = numbering->keys.count;
    }
    return *slot - 1;
}

size_t numbering_add_string(struct numbering *numbering, const char *key)
{
    return numbering_add(numbering, key, strlen(key));
}

size_t numbering_find(const struct numbering *numbering, const void *key, size_t length)
{
    uint32_t found =
        numbering->slots ? *slot_for(numbering, key, length, hash_key(key, length)) : 0;
    return found ? found - 1 : NUMBERING_NONE;
}
