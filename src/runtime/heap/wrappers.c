#include "runtime/heap/allocator.h"
#include "runtime/heap/events.h"

#include <string.h>

#define FOUR_WORDS word a, word b, word c, word d
#define FOUR_ARGUMENTS a, b, c, d

__attribute__((noinline)) static void *recorded_malloc(size_t bytes)
{
    if (UNLIKELY(!allocator.malloc))
        allocator.malloc = symbol_next("malloc");
    RETURN_ALLOCATED(allocator.malloc(bytes), bytes);
}

// These two end in jumps, and so need no frame where --sample skips the call.
WRAPPER(void *, malloc, size_t bytes)
{
    if (!allocator.malloc || !sampling_skips_at_once(bytes))
        return recorded_malloc(bytes);
    heap_thread.returned = SKIPPED_BLOCK;
    return allocator.malloc(bytes);
}

__attribute__((noinline)) static void recorded_free(void *block)
{
    if (events_may_know(block))
        events_freeing((uintptr_t)block, __builtin_frame_address(0));
    if (UNLIKELY(!allocator.free))
        allocator.free = symbol_next("free");
    allocator.free(block);
}

WRAPPER(void, free, void *block)
{
    (allocator.free && sampling_rules_out((uintptr_t)block) ? allocator.free
                                                            : recorded_free)(block);
}

WRAPPER(int, posix_memalign, void **out, size_t alignment, size_t bytes)
{
    events_before_allocating();
    int failure = FORWARD(int, posix_memalign, out, alignment, bytes);
    events_after_allocating(failure ? NULL : *out, bytes, __builtin_frame_address(0));
    return failure;
}

HOT struct lifted_block lift_if_known(void *block, void *const *frame)
{
    return events_may_know(block) ? events_lift((uintptr_t)block, frame) : (struct lifted_block){0};
}

// jemalloc's resizing in place. It gives the room that the block then has.
WRAPPER(size_t, xallocx, void *block, size_t bytes, size_t extra_bytes, int flags)
{
    void *const *frame = __builtin_frame_address(0);
    size_t room_bytes = FORWARD(size_t, xallocx, block, bytes, extra_bytes, flags);
    if (room_bytes < bytes)
        return room_bytes;
    if (events_may_know(block))
        events_freeing((uintptr_t)block, frame);
    events_before_allocating();
    events_after_allocating(
        block, room_bytes - bytes < extra_bytes ? room_bytes : bytes + extra_bytes, frame);
    return room_bytes;
}

HOT void *resize(void *(*next)(word, word, word), size_t bytes, word a, word b, word c)
{
    void *const *frame = __builtin_frame_address(0);
    struct lifted_block old = lift_if_known((void *)a, frame);
    events_before_allocating();
    void *block = next(a, b, c);
    if (old.block.site)
        events_settle(old, block || !bytes, frame);
    events_after_allocating(block, bytes, frame);
    return block;
}

// The C library's calls realloc, and is left to that.
WRAPPER(void *, reallocarray, word a, word b, word c)
{
    size_t bytes = 0;
    if (!allocator.has_reallocarray || __builtin_mul_overflow((size_t)b, (size_t)c, &bytes))
        return FORWARD(void *, reallocarray, a, b, c);
    return resize(NEXT(reallocarray), bytes, a, b, c);
}

#define ALLOCATES(name, bytes)                                          \
    WRAPPER(void *, name, FOUR_WORDS)                                   \
    {                                                                   \
        RETURN_ALLOCATED(FORWARD(void *, name, FOUR_ARGUMENTS), bytes); \
    }

#define FREES(name)                                           \
    WRAPPER(void, name, void *a, word b, word c, word d)      \
    {                                                         \
        FREE_THROUGH(FORWARD(void, name, FOUR_ARGUMENTS), a); \
    }

// The C++ libraries' operators call malloc and free, and so do those that programs bring. Only an
// allocator's own go past them.
#define NEW(name)                                                   \
    WRAPPER(void *, name, FOUR_WORDS)                               \
    {                                                               \
        if (!allocator.has_new)                                     \
            return FORWARD(void *, name, FOUR_ARGUMENTS);           \
        RETURN_ALLOCATED(FORWARD(void *, name, FOUR_ARGUMENTS), a); \
    }

#define DELETE(name)                                              \
    WRAPPER(void, name, void *a, word b, word c, word d)          \
    {                                                             \
        if (!allocator.has_new)                                   \
            FORWARD(void, name, FOUR_ARGUMENTS);                  \
        else                                                      \
            FREE_THROUGH(FORWARD(void, name, FOUR_ARGUMENTS), a); \
    }

#define RESIZES(name, bytes)                       \
    WRAPPER(void *, name, word a, word b, word c)  \
    {                                              \
        return resize(NEXT(name), bytes, a, b, c); \
    }

#include "runtime/heap/wrappers.def"

#define ALLOCATES(name, bytes) #name,
#define FREES(name) #name,
#define NEW(name) #name,
#define DELETE(name) #name,
#define RESIZES(name, bytes) #name,

bool heap_wraps(const char *name)
{
    static const char *const names[] = {
        "xallocx",
#include "runtime/heap/wrappers.def"
    };
    for (size_t i = 0; i < sizeof names / sizeof *names; i++)
        if (strcmp(name, names[i]) == 0)
            return true;
    return false;
}
