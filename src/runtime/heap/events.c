#include "runtime/heap/events.h"

#include "runtime/recording.h"

static unsigned size_class_of(size_t bytes)
{
    unsigned class = bytes > 1 ? 64 - __builtin_clzll(bytes - 1) : 0;
    return class < RAW_SIZE_CLASSES ? class : RAW_SIZE_CLASSES - 1;
}

COLD static void note_unseen_free(struct heap_lane *lane, uintptr_t address, struct block block)
{
    __atomic_add_fetch(&recording.process->heap.unseen_frees, 1, __ATOMIC_RELAXED);
    heap_lane_change(lane, block.site, -(int64_t)block.bytes);
    if (sampling.bytes)
        sampling_count(address, -1);
}

HOT bool add_block(struct heap_lane *lane, uintptr_t address, struct block block)
{
    struct block stale = {0};
    bool is_added = block.site && blocks_add(address, block, &stale);
    if (UNLIKELY(stale.site))
        note_unseen_free(lane, address, stale);
    if (UNLIKELY(!is_added)) {
        heap_note_loss();
        return false;
    }
    if (UNLIKELY(sampling.bytes))
        sampling_count(address, 1);
    return true;
}

HOT void record_allocation(struct heap_lane *lane, uintptr_t address, size_t bytes,
                           struct heap_tally weight)
{
    struct block block = {sites_find(&lane->sites, lane->frame, RAW_SPACE_HEAP),
                          blocks_round(weight.bytes)};
    if (!add_block(lane, address, block))
        return;
    lane->last_site = block.site;
    lane->last_weight = weight.allocations;
    block.site->raw.allocations += weight.allocations;
    block.site->raw.allocated_bytes += weight.bytes;
    lane->record->sizes[size_class_of(bytes)].allocations += weight.allocations;
    lane->record->sizes[size_class_of(bytes)].bytes += weight.bytes;
    heap_thread.tally.allocations += weight.allocations;
    heap_thread.tally.bytes += weight.bytes;
    books_change_own(&lane->books[RAW_SPACE_HEAP], block.site, (int64_t)block.bytes);
}

__attribute__((flatten)) void events_allocated(uintptr_t address, size_t bytes, void *const *frame)
{
    blocks_prefetch(address);
    struct heap_tally weight =
        UNLIKELY(sampling.bytes) ? sampling_weigh(bytes) : (struct heap_tally){1, bytes};
    struct heap_lane *lane =
        LIKELY(weight.allocations && !recording.is_stopped) ? heap_lane_enter(frame) : NULL;
    if (UNLIKELY(!lane))
        return;
    record_allocation(lane, address, bytes, weight);
    heap_lane_leave(lane);
}

HOT struct lifted_block lift(struct heap_lane *lane, uintptr_t address)
{
    struct block block = blocks_take(address);
    if (UNLIKELY(sampling.bytes) && block.site)
        sampling_count(address, -1);
    // Another thread may have freed the thread's last block, and been given the same address.
    return (struct lifted_block){address, block,
                                 (address == (uintptr_t)heap_thread.returned) &
                                     (block.site == lane->last_site)};
}

HOT void record_free(struct heap_lane *lane, struct lifted_block lifted)
{
    if (UNLIKELY(!lifted.block.site))
        return;
    if (lifted.is_temporary)
        lifted.block.site->raw.temporaries += lane->last_weight;
    heap_lane_change(lane, lifted.block.site, -(int64_t)lifted.block.bytes);
}

__attribute__((flatten)) void events_freeing(uintptr_t address, void *const *frame)
{
    __builtin_prefetch((void *)(address - sizeof(size_t)), 1); // The allocator's next wait.
    struct heap_lane *lane = heap_lane_enter(frame);
    if (UNLIKELY(!lane))
        return;
    record_free(lane, lift(lane, address));
    heap_lane_leave(lane);
}

struct lifted_block events_lift(uintptr_t address, void *const *frame)
{
    struct heap_lane *lane = heap_lane_enter(frame);
    if (!lane)
        return (struct lifted_block){0};
    struct lifted_block lifted = lift(lane, address);
    heap_lane_leave(lane);
    return lifted;
}

void events_settle(struct lifted_block lifted, bool was_freed, void *const *frame)
{
    struct heap_lane *lane = heap_lane_enter(frame);
    if (!lane)
        return;
    lifted.is_temporary &= lifted.block.site->raw.node_lane == lane->sites.lane;
    if (was_freed)
        record_free(lane, lifted);
    else
        add_block(lane, lifted.address, lifted.block);
    heap_lane_leave(lane);
}
