// --sample: which allocations are recorded, and what each stands for.
//
// The bytes that a thread allocates in blocks smaller than the sampling size are cut into windows
// of that size, and one byte of each window is drawn at random. A block that holds such a byte
// stands for a window. So every byte has the same chance, whatever the order of the sizes, and the
// estimates have no bias. Larger blocks are all recorded, as they are.
#pragma once

#include "runtime/heap/heap_lane.h"

enum { FILTER_BITS = 17, FILTER_GRAIN_BITS = 11 };

extern struct sampling {
    uint64_t bytes; // 0 if every allocation is recorded.
    // How many recorded blocks have an address that leads to each place, so that most frees need
    // not look for theirs. One that has reached its limit stays there.
    uint8_t *filter;
} sampling __attribute__((visibility("hidden")));

// For a new record. Gives the size in use.
uint64_t sampling_start(uint64_t sample_bytes);

// An empty block counts for a byte, to have a chance too.
HOT bool sampling_skips(size_t bytes)
{
    return bytes < sampling.bytes &&
           LIKELY((heap_thread.to_next_sample_bytes -= (int64_t)(bytes + !bytes)) > 0);
}

// The same, but it changes nothing unless it says yes.
HOT bool sampling_skips_at_once(size_t bytes)
{
    if (bytes >= sampling.bytes || !bytes || heap_thread.to_next_sample_bytes <= (int64_t)bytes)
        return false;
    heap_thread.to_next_sample_bytes -= (int64_t)bytes;
    return true;
}

// What an allocation that was not skipped stands for; perhaps nothing.
struct heap_tally sampling_weigh(size_t bytes);

// Neighbouring blocks share a place, which keeps the filter in the cache.
HOT uint8_t *sampling_place_of(uintptr_t address)
{
    uintptr_t grain = address >> FILTER_GRAIN_BITS;
    return &sampling.filter[(grain ^ grain >> FILTER_BITS) % (1 << FILTER_BITS)];
}

HOT bool sampling_rules_out(uintptr_t address)
{
    return sampling.bytes && LIKELY(!__atomic_load_n(sampling_place_of(address), __ATOMIC_RELAXED));
}

// A recorded block has come (1) or gone (-1).
void sampling_count(uintptr_t address, int change);
