// A lane's histograms of sizes and durations (record/histograms.h). Each is made on first use.
#pragma once

#include "record/process.h"
#include "runtime/index.h"
#include "runtime/table.h"
#include "runtime/wrapper.h"

enum { RECENT_DURATIONS = 64 };

struct histograms {
    struct raw_sizes *sizes;
    struct recent_durations {
        const struct raw_cost *cost;
        struct raw_durations *durations;
    } recent[RECENT_DURATIONS];
    struct table size_table;
    struct table duration_table;
    struct index duration_index;
};

void histograms_init(struct histograms *histograms, uint32_t lane);

// The rare cases. Each gives NULL if there is no room.
struct raw_sizes *histograms_make_sizes(struct histograms *histograms);
struct raw_durations *histograms_find_durations(struct histograms *histograms,
                                                const struct raw_cost *cost);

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

HOT struct recent_durations *histograms_recent(struct histograms *histograms,
                                               const struct raw_cost *cost)
{
    return &histograms->recent[(uintptr_t)cost / 64 % RECENT_DURATIONS];
}

HOT void histograms_add_duration(struct histograms *histograms, const struct raw_cost *cost,
                                 uint64_t spent_ns)
{
    const struct recent_durations *recent = histograms_recent(histograms, cost);
    struct raw_durations *durations = LIKELY(recent->cost == cost)
                                          ? recent->durations
                                          : histograms_find_durations(histograms, cost);
    if (LIKELY(durations))
        histograms_count(durations->of, RAW_DURATION_BUCKETS,
                         spent_ns / (RAW_SHORTEST_BUCKET_NS / 2) | 1, spent_ns);
}
