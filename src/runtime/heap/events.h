// What the allocator's wrappers do around the call that they forward.
//
// An allocator may call its own exported functions, as when operator new calls malloc. The wrappers
// hold no guard against that, which an exception or a jump would leave set. Rather the outer one
// sees that an inner one has dealt with the same block.
#pragma once

#include "runtime/heap/blocks.h"
#include "runtime/heap/sampling.h"

// `frame` is the wrapper's __builtin_frame_address(0).
void events_allocated(uintptr_t address, size_t bytes, void *const *frame);
void events_freeing(uintptr_t address, void *const *frame);

// A free in two steps, for realloc, which may fail and leave the block as it was.
struct lifted_block {
    uintptr_t address;
    struct block block;
    bool is_temporary;
};

struct lifted_block events_lift(uintptr_t address, void *const *frame);
void events_settle(struct lifted_block lifted, bool was_freed, void *const *frame);

// In place of the block of a call that --sample skipped before it was made.
#define SKIPPED_BLOCK ((void *)1)

HOT void events_before_allocating(void)
{
    heap_thread.returned = NULL;
}

HOT void events_after_allocating(void *block, size_t bytes, void *const *frame)
{
    if (UNLIKELY(block == heap_thread.returned || heap_thread.returned == SKIPPED_BLOCK || !block))
        return;
    heap_thread.returned = block;
    if (!sampling_skips(bytes))
        events_allocated((uintptr_t)block, bytes, frame);
    SIGNAL_FENCE(); // As a tail call, it would overwrite the frame.
}

HOT bool events_may_know(void *block)
{
    return block && !sampling_rules_out((uintptr_t)block) && LIKELY(block != heap_thread.freeing);
}

// The bodies of wrappers. `call` forwards.

#define RETURN_ALLOCATED(call, bytes)                                       \
    do {                                                                    \
        events_before_allocating();                                         \
        void *block_ = call;                                                \
        events_after_allocating(block_, bytes, __builtin_frame_address(0)); \
        return block_;                                                      \
    } while (0)

// For any function but free itself.
#define FREE_THROUGH(call, block)                                           \
    do {                                                                    \
        if (events_may_know(block))                                         \
            events_freeing((uintptr_t)(block), __builtin_frame_address(0)); \
        heap_thread.freeing = block;                                        \
        call;                                                               \
        heap_thread.freeing = NULL;                                         \
    } while (0)
