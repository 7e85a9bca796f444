// Lock waits in a trace. A thread that waits for a lock says so in a table that all threads share,
// and one that lets the lock go looks there, to add a PART_UNLOCK only if it has kept others
// waiting. A lock's name is any word but 0, such as its address.
#pragma once

#include "runtime/call.h"
#include "runtime/wrapper.h"

// A shorter wait of a thread's is no event, unless others' events need it.
enum { SHORTEST_TRACED_WAIT_NS = 20000 };

// A zeroed one is not traced.
struct lock_wait {
    word lock;
    uint64_t since_ns;
    uint32_t release_count;
    bool may_be_free; // The lock was not tried first, and each release of it is seen.
};

// Some thread has waited in a trace. Until then, letting a lock go costs only a look at this.
extern bool contention_is_possible __attribute__((visibility("hidden")));

// These two lie within the timed call that waits, which may be one that is not measured.
struct lock_wait contention_begin(struct lane *lane, word lock);
void contention_end(struct lane *lane, struct lock_wait wait);

// Whether to tell that the lock is about to be let go. It is true once in a short while at most.
bool contention_is_to_be_told(word lock);
void contention_tell(struct call call, word lock);

// For a wrapper, before it lets a lock go. The call has next to no length, and gives the path.
#define CONTENTION_LET_GO(label, lock)                                              \
    do {                                                                            \
        static const struct operation letting_go_ = {label, RAW_WAIT};              \
        if (UNLIKELY(__atomic_load_n(&contention_is_possible, __ATOMIC_RELAXED)) && \
            contention_is_to_be_told(lock)) {                                       \
            struct call call_ = CALL_BEGIN(&letting_go_, 0);                        \
            contention_tell(call_, lock);                                           \
            call_end(call_, false);                                                 \
        }                                                                           \
    } while (0)
