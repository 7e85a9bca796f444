#include "runtime/waits/contention.h"

#include "runtime/notes.h"
#include "runtime/open_call.h"

enum {
    PLACE_BITS = 8,
    // Less than a wait must last, since that includes waking up.
    SHORTEST_TOLD_HOLD_NS = SHORTEST_TRACED_WAIT_NS / 2,
};

// Races, two locks in one place and waiters that are cancelled can only cost a wait its cause, or
// add an event that is of no use.
static struct place {
    _Alignas(APART_BYTES) word lock;
    uint32_t waiter_count;
    uint32_t release_count; // While there were waiters.
    uint64_t since_ns;      // When the first of them came, or the last PART_UNLOCK.
} places[1 << PLACE_BITS];

bool contention_is_possible;

HOT struct place *place_of(word lock)
{
    return &places[notes_hash(lock, 0) >> (64 - PLACE_BITS)];
}

struct lock_wait contention_begin(struct lane *lane, word lock)
{
    if (!lane || !lane->tracer.is_on)
        return (struct lock_wait){0};
    if (UNLIKELY(!__atomic_load_n(&contention_is_possible, __ATOMIC_RELAXED)))
        __atomic_store_n(&contention_is_possible, true, __ATOMIC_RELAXED);
    tracer_intend(lane, 0, &(struct part){PART_LOCK, .number = lock});
    uint64_t now_ns = lane->ledger.record->open_since_ns;
    struct place *place = place_of(lock);
    uint32_t release_count = __atomic_load_n(&place->release_count, __ATOMIC_RELAXED);
    if (!__atomic_fetch_add(&place->waiter_count, 1, __ATOMIC_RELAXED))
        __atomic_store_n(&place->since_ns, now_ns, __ATOMIC_RELAXED);
    __atomic_store_n(&place->lock, lock, __ATOMIC_RELAXED);
    return (struct lock_wait){lock, now_ns, .release_count = release_count};
}

// However long it took, as when the thread lost its core.
HOT bool was_free(struct lock_wait wait)
{
    return wait.may_be_free && __atomic_load_n(&place_of(wait.lock)->release_count,
                                               __ATOMIC_RELAXED) == wait.release_count;
}

void contention_end(struct lane *lane, struct lock_wait wait)
{
    if (wait.lock)
        __atomic_fetch_sub(&place_of(wait.lock)->waiter_count, 1, __ATOMIC_RELAXED);
    if (!wait.lock || !lane || !lane->tracer.is_on)
        return;
    if (was_free(wait) ||
        clock_now_ns(&lane->ledger.clock) < wait.since_ns + SHORTEST_TRACED_WAIT_NS)
        tracer_drop(lane);
    else
        tracer_add_part(lane, &(struct part){PART_LOCK, .number = wait.lock});
}

bool contention_is_to_be_told(word lock)
{
    struct place *place = place_of(lock);
    if (LIKELY(!__atomic_load_n(&place->waiter_count, __ATOMIC_RELAXED)))
        return false;
    __atomic_fetch_add(&place->release_count, 1, __ATOMIC_RELAXED);
    const struct lane *lane = lane_if_live(this_thread.lane);
    if (!lane || !lane->tracer.is_on || __atomic_load_n(&place->lock, __ATOMIC_RELAXED) != lock)
        return false;
    uint64_t now_ns = clock_now_ns(&lane->ledger.clock);
    if (now_ns < __atomic_load_n(&place->since_ns, __ATOMIC_RELAXED) + SHORTEST_TOLD_HOLD_NS)
        return false;
    __atomic_store_n(&place->since_ns, now_ns, __ATOMIC_RELAXED);
    return true;
}

void contention_tell(struct call call, word lock)
{
    if (open_call_is(call) && call.lane->tracer.is_on)
        tracer_add_part(call.lane, &(struct part){PART_UNLOCK, .number = lock});
}
