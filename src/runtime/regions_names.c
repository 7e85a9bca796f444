// A name is known by its last 8 bytes and a 64-bit hash of the rest, which spares each call a
// comparison. Threads look names up without the lock: a slot is written once, its number last.
#include "runtime/regions_names.h"

#include "runtime/index.h"
#include "runtime/lock.h"
#include "runtime/regions.h"

enum { SLOT_COUNT = 2 * RAW_MOST_REGION_NAMES };

struct key {
    uint64_t hash;
    uint64_t tail;
};

static struct slot {
    struct key key;
    unsigned number; // 0 in an empty slot.
} slots[SLOT_COUNT];
static unsigned name_count;

static struct key key_of(const char *name, size_t length)
{
    struct key key = {hash_words(0, length), 0};
    if (length < sizeof key.tail) {
        for (size_t at = 0; at < length; at++)
            key.tail = key.tail << 8 | (unsigned char)name[at];
        return key;
    }
    for (size_t at = 0; at + sizeof key.tail < length; at += sizeof key.tail) {
        __builtin_memcpy(&key.tail, name + at, sizeof key.tail);
        key.hash = hash_words(key.hash, key.tail);
    }
    __builtin_memcpy(&key.tail, name + length - sizeof key.tail, sizeof key.tail);
    return key;
}

// The slot that holds the key, or the empty one where it belongs. `number` is what it held.
static struct slot *slot_for(struct key key, unsigned *number)
{
    for (uint64_t i = hash_words(key.hash, key.tail);; i++) {
        struct slot *slot = &slots[i % SLOT_COUNT];
        *number = __atomic_load_n(&slot->number, __ATOMIC_ACQUIRE);
        if (!*number || (slot->key.hash == key.hash && slot->key.tail == key.tail))
            return slot;
    }
}

static bool is_full(void)
{
    return __atomic_load_n(&name_count, __ATOMIC_ACQUIRE) == RAW_MOST_REGION_NAMES;
}

static unsigned add(struct key key)
{
    unsigned number = 0;
    bool takes_lock = !is_full();
    if (takes_lock)
        lock_take();
    struct slot *slot = slot_for(key, &number);
    if (!number && !is_full()) {
        number = name_count + 1;
        slot->key = key;
        __atomic_store_n(&slot->number, number, __ATOMIC_RELEASE);
        __atomic_store_n(&name_count, number, __ATOMIC_RELEASE);
    }
    if (takes_lock)
        lock_release();
    return number ? number : REGION_OVERFLOW;
}

unsigned region_number_of(const char *name, size_t length)
{
    unsigned number = 0;
    slot_for(key_of(name, length), &number);
    if (LIKELY(number))
        return number;
    size_t before_nul = 0;
    while (before_nul < length && name[before_nul])
        before_nul++;
    struct key key = key_of(name, before_nul);
    slot_for(key, &number);
    return number ? number : add(key);
}
