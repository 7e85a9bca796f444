// A lane's histograms of sizes and durations (record/histograms.h). Each is made on first use.
#pragma once

#include "record/process.h"
#include "runtime/index.h"
#include "runtime/table.h"
#include "runtime/wrapper.h"

struct histograms {
    struct raw_sizes *sizes;
    struct table size_table;
    struct table duration_table;
    struct index duration_index;
};

void histograms_init(struct histograms *histograms, uint32_t lane);

// For a call that was not quick.
void histograms_add_duration(struct histograms *histograms, const struct raw_cost *cost,
                             uint64_t spent_ns);
// NULL if there is no room.
struct raw_sizes *histograms_make_sizes(struct histograms *histograms);

// In the bucket numbered by the highest bit that is set in `scaled`, which is not 0.
HOT void histograms_count(struct raw_bucket *buckets, unsigned count, uint64_t scaled,
                          uint64_t amount)
{
    unsigned place = 63 - __builtin_clzll(scaled);
    struct raw_bucket *bucket = &buckets[place < count ? place : count - 1];
    bucket->count++;
    bucket->sum += amount;
}

HOT void histograms_add_size(struct histograms *histograms, enum raw_channel channel,
                             uint64_t bytes)
{
    struct raw_sizes *sizes =
        LIKELY(histograms->sizes) ? histograms->sizes : histograms_make_sizes(histograms);
    if (LIKELY(sizes))
        histograms_count(sizes->of[channel], RAW_SIZE_BUCKETS, bytes ? 4 * bytes - 1 : 1, bytes);
}
