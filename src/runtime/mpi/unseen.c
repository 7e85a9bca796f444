#include "runtime/mpi/unseen.h"

#include "runtime/lane.h"
#include "runtime/mpi/library.h"
#include "runtime/notes.h"
#include "runtime/recording.h"
#include "runtime/sys.h"
#include "runtime/trace/writer.h"

enum { SLOT_BITS = 16, SLOT_COUNT = 1 << SLOT_BITS, MOST_PARTS = SLOT_COUNT / 2 };
// A longer wait is for a thread that is gone, as after a fork.
enum { MOST_WAITS = 20000 };

static struct unseen {
    uint64_t record; // A forked child has nothing to tell of its parent's messages.
    uint32_t count;
    struct part parts[MOST_PARTS];
    uint16_t slots[SLOT_COUNT]; // The place of a count among the parts, plus one; or 0.
} * unseen;

static bool is_taken;
static bool is_stuck; // A wait has timed out, and nobody has let go since.

void mpi_unseen_lose(void)
{
    recording.process->mpi_unseen_lost = true;
}

// The runtime's lock would cost each message two system calls.
static bool take(void)
{
    for (int i = 0; __atomic_exchange_n(&is_taken, true, __ATOMIC_ACQUIRE); i++) {
        if (i == MOST_WAITS)
            __atomic_store_n(&is_stuck, true, __ATOMIC_RELAXED);
        if (i == MOST_WAITS || __atomic_load_n(&is_stuck, __ATOMIC_RELAXED))
            return false;
        SYS(sched_yield);
    }
    return true;
}

static void let_go(void)
{
    __atomic_store_n(&is_stuck, false, __ATOMIC_RELAXED);
    __atomic_store_n(&is_taken, false, __ATOMIC_RELEASE);
}

static bool is_same_channel(const struct part *a, const struct part *b)
{
    return a->type == b->type && a->communicator == b->communicator && a->peer == b->peer &&
           a->tag == b->tag;
}

static bool append(const struct part *part)
{
    if (unseen->count == MOST_PARTS)
        return false;
    unseen->parts[unseen->count++] = *part;
    return true;
}

static bool add_to_count(const struct part *part)
{
    uint64_t hash = notes_hash((uint64_t)part->communicator << 32 | (uint32_t)part->tag,
                               (uint64_t)part->peer << 20 | part->type);
    uint32_t slot = hash >> (64 - SLOT_BITS);
    while (unseen->slots[slot] && !is_same_channel(&unseen->parts[unseen->slots[slot] - 1], part))
        slot = (slot + 1) % SLOT_COUNT;
    if (!unseen->slots[slot]) {
        if (!append(part))
            return false;
        unseen->slots[slot] = unseen->count;
    }
    unseen->parts[unseen->slots[slot] - 1].number++;
    return true;
}

static void add(const struct part *part, bool (*put)(const struct part *))
{
    if (!take()) {
        mpi_unseen_lose();
        return;
    }
    if (!unseen && (unseen = sys_map(sizeof *unseen)))
        unseen->record = recording.id;
    if (!unseen || !put(part))
        mpi_unseen_lose();
    let_go();
}

void mpi_unseen_count(const struct part *part)
{
    if (part->communicator)
        add(part, add_to_count);
}

void mpi_unseen_keep(const struct part *part)
{
    add(part, append);
}

bool mpi_unseen_has_any(void)
{
    return __atomic_load_n(&unseen, __ATOMIC_RELAXED);
}

void mpi_trace_resume(struct lane *lane)
{
    if (!mpi_unseen_has_any() || !take())
        return;
    struct unseen *all = unseen;
    unseen = NULL;
    let_go();
    if (!all)
        return;
    for (uint32_t i = 0; all->record == recording.id && i < all->count; i++)
        tracer_add_part(lane, &all->parts[i]);
    sys_unmap(all, sizeof *all);
}
