#include "runtime/notes.h"

#include "runtime/sys.h"

struct block {
    size_t used_words;
    uint64_t words[8191];
};

static struct block *current_block;

static void *allocate(size_t bytes)
{
    size_t words = (bytes + sizeof(uint64_t) - 1) / sizeof(uint64_t);
    for (;;) {
        struct block *block = __atomic_load_n(&current_block, __ATOMIC_ACQUIRE);
        if (block) {
            size_t first = __atomic_fetch_add(&block->used_words, words, __ATOMIC_RELAXED);
            if (first + words <= sizeof block->words / sizeof(uint64_t))
                return &block->words[first];
        }
        struct block *fresh = sys_map(sizeof *fresh);
        if (!fresh)
            return NULL;
        if (!__sync_bool_compare_and_swap(&current_block, block, fresh))
            sys_unmap(fresh, sizeof *fresh);
    }
}

void *notes_add(struct notes *notes, uint64_t a, uint64_t b, size_t note_bytes)
{
    struct notes_node *fresh = allocate(sizeof *fresh + note_bytes);
    if (!fresh)
        return NULL;
    fresh->key[0] = a;
    fresh->key[1] = b;
    for (;;) {
        struct notes_node **link;
        struct notes_node *node = notes_search(notes, a, b, &link);
        if (node)
            return node->note;
        if (__sync_bool_compare_and_swap(link, NULL, fresh))
            return fresh->note;
    }
}
