// Open addressing, in shards that grow one at a time. Taking a block just empties its slot, so a
// search goes on past empty slots, as far as any block has ever had to go.
//
// To grow a shard, a thread takes the runtime's lock, marks the shard and copies it. The others
// look at the shard's state again after each change of theirs, and if that has moved they make the
// change once more in the new table. One of them may be late by any time, so an old table gives up
// its memory but not its addresses.
#include "runtime/heap/blocks.h"

#include "runtime/lock.h"
#include "runtime/sys.h"

#include <string.h>
#include <sys/mman.h>

#ifndef MADV_POPULATE_WRITE
#define MADV_POPULATE_WRITE 23
#endif

enum {
    SHARD_BITS = 6,
    // One block in this many is counted, which spares the rest a write to what threads share.
    COUNTED_ONE_IN = 16,
    FULLEST_PERCENT = 60,
    LOW_SIZE_BITS = 16,
    HIGH_SIZE_BITS = 20,
    LENGTH_BITS = 28,
    IS_GROWING = 1,
};

// The address over the size's low bits; the site over its high bits. An empty slot has the key 0.
struct slot {
    uint64_t key;
    uint64_t value;
};

enum { SLOTS_PER_PAGE = ARCH_PAGE_BYTES / sizeof(struct slot) };

struct shard {
    uint64_t state;   // The number of the table's first page, over its pages, over IS_GROWING.
    uint32_t longest; // How far a block may lie from its own slot.
    uint32_t counted;
};

static struct shard shards[1 << SHARD_BITS];

struct slots {
    struct slot *items;
    uint64_t count;
};

static struct slots slots_of(uint64_t state)
{
    return (struct slots){(struct slot *)((state >> LENGTH_BITS) * ARCH_PAGE_BYTES),
                          (state % (1 << LENGTH_BITS) >> 1) * SLOTS_PER_PAGE};
}

static uint64_t state_of(struct slots slots)
{
    return (uintptr_t)slots.items / ARCH_PAGE_BYTES << LENGTH_BITS | slots.count / SLOTS_PER_PAGE
                                                                         << 1;
}

static struct slot slot_of(uintptr_t address, struct block block)
{
    uint64_t size = UNLIKELY(block.bytes >> BLOCK_EXACT_BITS)
                        ? block.bytes / ARCH_PAGE_BYTES | (uint64_t)1 << BLOCK_EXACT_BITS
                        : block.bytes;
    return (struct slot){address << LOW_SIZE_BITS | size % (1 << LOW_SIZE_BITS),
                         (uintptr_t)block.site / 16 << HIGH_SIZE_BITS | size >> LOW_SIZE_BITS};
}

static struct block block_in(struct slot slot)
{
    uint64_t size =
        slot.value % (1 << HIGH_SIZE_BITS) << LOW_SIZE_BITS | slot.key % (1 << LOW_SIZE_BITS);
    if (UNLIKELY(size >> BLOCK_EXACT_BITS))
        size = (size ^ (uint64_t)1 << BLOCK_EXACT_BITS) * ARCH_PAGE_BYTES;
    return (struct block){(struct heap_site *)((slot.value >> HIGH_SIZE_BITS) * 16), size};
}

static uint64_t hash_of(uintptr_t address)
{
    uint64_t hash = (address << LOW_SIZE_BITS >> LOW_SIZE_BITS) * 0x9e3779b97f4a7c15;
    return (hash ^ hash >> 32) * 0xff51afd7ed558ccd;
}

static struct shard *shard_of(uintptr_t address)
{
    return &shards[hash_of(address) >> (64 - SHARD_BITS)];
}

static uint64_t home_of(uintptr_t address, struct slots slots)
{
    return (unsigned __int128)(hash_of(address) << SHARD_BITS) * slots.count >> 64;
}

static bool is_counted(uintptr_t address)
{
    return (hash_of(address) >> 16) % COUNTED_ONE_IN == 0;
}

static uint64_t state_now(const struct shard *shard)
{
    return __atomic_load_n(&shard->state, __ATOMIC_SEQ_CST);
}

void blocks_start(void)
{
    memset(shards, 0, sizeof shards);
}

void blocks_prefetch(uintptr_t address)
{
    struct slots slots = slots_of(__atomic_load_n(&shard_of(address)->state, __ATOMIC_RELAXED));
    __builtin_prefetch(slots.items + home_of(address, slots), 1);
}

// Gives the longest way that a block had to go.
static uint32_t copy_slots(struct slots from, struct slots to)
{
    uint32_t longest = 0;
    for (const struct slot *old = from.items; old < from.items + from.count; old++) {
        uint64_t key = __atomic_load_n(&old->key, __ATOMIC_ACQUIRE);
        if (!key)
            continue;
        uint64_t at = home_of(key >> LOW_SIZE_BITS, to);
        uint32_t way = 0;
        for (; to.items[at].key; way++)
            at = at + 1 == to.count ? 0 : at + 1;
        to.items[at] = (struct slot){key, __atomic_load_n(&old->value, __ATOMIC_RELAXED)};
        longest = way > longest ? way : longest;
    }
    return longest;
}

static bool move_to_larger_table(struct shard *shard)
{
    struct slots old = slots_of(shard->state);
    uint64_t pages = old.count / SLOTS_PER_PAGE, bytes = (pages + pages / 2 + 1) * ARCH_PAGE_BYTES;
    struct slots grown = {sys_map(bytes), bytes / sizeof(struct slot)};
    if (!grown.items)
        return false;
    SYS(madvise, grown.items, bytes, MADV_WIPEONFORK);
    SYS(madvise, grown.items, bytes, MADV_POPULATE_WRITE);
    __atomic_or_fetch(&shard->state, IS_GROWING, __ATOMIC_SEQ_CST);
    __atomic_store_n(&shard->longest, copy_slots(old, grown), __ATOMIC_SEQ_CST);
    __atomic_store_n(&shard->state, state_of(grown), __ATOMIC_SEQ_CST);
    SYS(madvise, old.items, pages * ARCH_PAGE_BYTES, MADV_DONTNEED);
    return true;
}

// Unless another thread has done so since the shard had this state.
COLD static bool grow(struct shard *shard, uint64_t state)
{
    lock_take();
    bool has_grown = shard->state != state || move_to_larger_table(shard);
    lock_release();
    return has_grown;
}

COLD static uint64_t settled_state(const struct shard *shard)
{
    lock_take();
    uint64_t state = shard->state;
    lock_release();
    return state;
}

HOT struct slot take_from(struct shard *shard, uint64_t state, uintptr_t address)
{
    struct slots slots = slots_of(state);
    uint64_t at = home_of(address, slots);
    uint32_t left = __atomic_load_n(&shard->longest, __ATOMIC_ACQUIRE) + 1;
    for (; LIKELY(slots.count && left); left--, at = at + 1 == slots.count ? 0 : at + 1) {
        struct slot *slot = &slots.items[at];
        uint64_t key = __atomic_load_n(&slot->key, __ATOMIC_ACQUIRE);
        if ((key ^ address << LOW_SIZE_BITS) >> LOW_SIZE_BITS == 0) {
            struct slot found = {key, __atomic_load_n(&slot->value, __ATOMIC_RELAXED)};
            __atomic_exchange_n(&slot->key, 0, __ATOMIC_SEQ_CST);
            return found;
        }
    }
    return (struct slot){0};
}

static bool has_moved(const struct shard *shard, uint64_t state)
{
    return UNLIKELY(state_now(shard) != (state & ~(uint64_t)IS_GROWING));
}

// A copy that was made of a slot while it changed may have another block's value.
COLD static struct slot take_again(struct shard *shard, uintptr_t address, struct slot found)
{
    uint64_t state;
    do {
        state = settled_state(shard);
        struct slot copy = take_from(shard, state, address);
        found = found.value ? found : copy;
    } while (has_moved(shard, state));
    return found;
}

struct block blocks_take(uintptr_t address)
{
    struct shard *shard = shard_of(address);
    uint64_t state = state_now(shard);
    struct slot found = take_from(shard, state, address);
    if (has_moved(shard, state))
        found = take_again(shard, address, found);
    if (UNLIKELY(is_counted(address)) && found.value)
        __atomic_sub_fetch(&shard->counted, 1, __ATOMIC_RELAXED);
    return block_in(found);
}

COLD static void lengthen_searches(struct shard *shard, uint32_t way)
{
    uint32_t longest = __atomic_load_n(&shard->longest, __ATOMIC_RELAXED);
    while (longest < way && !__atomic_compare_exchange_n(&shard->longest, &longest, way, true,
                                                         __ATOMIC_SEQ_CST, __ATOMIC_RELAXED)) {
    }
}

// Fails if the table is full.
HOT bool put_in(struct shard *shard, uint64_t state, uintptr_t address, struct slot entry)
{
    struct slots slots = slots_of(state);
    uint64_t at = home_of(address, slots);
    for (uint32_t way = 0; way < slots.count; way++, at = at + 1 == slots.count ? 0 : at + 1) {
        struct slot *slot = &slots.items[at];
        if (__atomic_load_n(&slot->key, __ATOMIC_RELAXED) ||
            !arch_swap_pair(slot, (uint64_t[]){0, __atomic_load_n(&slot->value, __ATOMIC_RELAXED)},
                            entry.key, entry.value))
            continue;
        if (UNLIKELY(way > __atomic_load_n(&shard->longest, __ATOMIC_RELAXED)))
            lengthen_searches(shard, way);
        return true;
    }
    return false;
}

COLD static bool put_again(struct shard *shard, uintptr_t address, struct slot entry)
{
    for (;;) {
        take_again(shard, address, entry);
        uint64_t state = settled_state(shard);
        bool fits = put_in(shard, state, address, entry);
        if (fits && !has_moved(shard, state))
            return true;
        if (!fits && !grow(shard, state))
            return false;
    }
}

bool blocks_add(uintptr_t address, struct block block)
{
    struct shard *shard = shard_of(address);
    uint64_t state = state_now(shard);
    struct slot entry = slot_of(address, block);
    if (UNLIKELY(!put_in(shard, state, address, entry) || has_moved(shard, state)) &&
        !put_again(shard, address, entry))
        return false;
    if (UNLIKELY(is_counted(address)) &&
        __atomic_add_fetch(&shard->counted, 1, __ATOMIC_RELAXED) * (uint64_t)COUNTED_ONE_IN * 100 >
            slots_of(state).count * FULLEST_PERCENT)
        grow(shard, state);
    return true;
}
