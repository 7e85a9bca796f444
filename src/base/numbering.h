// A hash map that gives each distinct key the next number, from 0. Values go in a vector beside it:
//
//     size_t n = numbering_add(&keys, &key, sizeof key);
//     struct row *row = n == rows.count ? VECTOR_ADD(&rows) : &rows.items[n];
//
// Keys are copied, and compared byte by byte, so a struct must have no padding.
// A zeroed numbering is empty.
#pragma once

#include "base/text.h"
#include "base/vector.h"

#include <stdint.h>

#define AUTO_NUMBERING AUTO(numbering_deinit)
#define NUMBERING_NONE SIZE_MAX

struct numbered_key {
    size_t offset;
    uint32_t length;
    uint32_t hash;
};

struct numbering {
    VECTOR(struct numbered_key) keys; // keys.count is how many numbers were given.
    struct text bytes;
    uint32_t *slots; // A key's number plus one, or 0.
    size_t slot_count;
};

void numbering_deinit(struct numbering *numbering);
size_t numbering_add(struct numbering *numbering, const void *key, size_t length);
size_t numbering_add_string(struct numbering *numbering, const char *key);
// The key's number, or NUMBERING_NONE.
size_t numbering_find(const struct numbering *numbering, const void *key, size_t length);
// The key, followed by a NUL and not aligned. Valid until the next key is added.
const char *numbering_key(const struct numbering *numbering, size_t number);

uint64_t hash_bytes(const void *bytes, size_t length);
