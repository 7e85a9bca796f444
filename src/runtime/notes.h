// What a probe remembers, such as MPI's handles: a table from two words to a note of fixed size.
//
// Any thread may use it at any time. It is a hash trie that only grows, so it needs no lock for a
// fork or a longjmp to leave taken, and a look-up needs no locked instruction. MPI reuses its
// handles, so the size follows the most that were alive at once. A zeroed table is empty.
#pragma once

#include "runtime/wrapper.h"

#include <stddef.h>

enum { NOTES_ROOT_BITS = 9, NOTES_BRANCH_BITS = 2 };

struct notes_node {
    struct notes_node *branches[1 << NOTES_BRANCH_BITS];
    uint64_t key[2];
    uint64_t note[];
};

struct notes {
    struct notes_node *roots[1 << NOTES_ROOT_BITS];
};

// Only its upper bits are good. One multiplication, since every call waits for a few of these.
static inline uint64_t notes_hash(uint64_t a, uint64_t b)
{
    return (a ^ (b << 24 | b >> 40)) * 0x9e3779b97f4a7c15;
}

// The key's node, or else NULL and the empty link where it belongs.
static inline struct notes_node *notes_search(struct notes *notes, uint64_t a, uint64_t b,
                                              struct notes_node ***link)
{
    uint64_t hash = notes_hash(a, b);
    *link = &notes->roots[hash >> (64 - NOTES_ROOT_BITS)];
    for (hash <<= NOTES_ROOT_BITS;; hash <<= NOTES_BRANCH_BITS) {
        struct notes_node *node = __atomic_load_n(*link, __ATOMIC_ACQUIRE);
        if (LIKELY(!node || (node->key[0] == a && node->key[1] == b)))
            return node;
        *link = &node->branches[hash >> (64 - NOTES_BRANCH_BITS)];
    }
}

static inline void *notes_find(struct notes *notes, uint64_t a, uint64_t b)
{
    struct notes_node **link;
    struct notes_node *node = notes_search(notes, a, b, &link);
    return node ? node->note : NULL;
}

void *notes_add(struct notes *notes, uint64_t a, uint64_t b, size_t note_bytes);

// The key's note, zeroed if it is new; or NULL if there is no memory. It never moves.
static inline void *notes_get(struct notes *notes, uint64_t a, uint64_t b, size_t note_bytes)
{
    void *note = notes_find(notes, a, b);
    return LIKELY(note) ? note : notes_add(notes, a, b, note_bytes);
}
