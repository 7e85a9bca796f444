// A lane's histograms of sizes and durations (record/histograms.h). Each is made on first use.
#pragma once

#include "record/process.h"
#include "runtime/index.h"
#include "runtime/table.h"
#include "runtime/wrapper.h"

// The bucket that a channel last counted in. To work out each one from its size would make the
// address wait for the datatype's size, which costs more than a branch that is mostly foreseen.
struct recent_size {
    uint64_t least_bytes;
    uint64_t width_bytes; // 0 until there is a bucket.
    struct raw_bucket *bucket;
};

struct histograms {
    struct recent_size recent[RAW_CHANNEL_COUNT];
    struct raw_sizes *sizes;
    struct table size_table;
    struct table duration_table;
    struct index duration_index;
};

void histograms_init(struct histograms *histograms, uint32_t lane);

// For a call that was not quick.
void histograms_add_duration(struct histograms *histograms, const struct raw_cost *cost,
                             uint64_t spent_ns);
void histograms_add_other_size(struct histograms *histograms, enum raw_channel channel,
                               uint64_t bytes);

HOT void histograms_add_size(struct histograms *histograms, enum raw_channel channel,
                             uint64_t bytes)
{
    const struct recent_size *recent = &histograms->recent[channel];
    if (LIKELY(bytes - recent->least_bytes < recent->width_bytes)) {
        recent->bucket->count++;
        recent->bucket->sum += bytes;
    } else {
        histograms_add_other_size(histograms, channel, bytes);
    }
}
