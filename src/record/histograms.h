// How large a lane's messages and transfers were, and how long its MPI calls took. Counts are
// exact.
#pragma once

#include "record/page.h"

struct raw_bucket {
    uint64_t count;
    uint64_t sum; // Of bytes or of nanoseconds.
};

enum raw_channel {
    RAW_CHANNEL_POINT_TO_POINT, // Each message counts at its sender.
    RAW_CHANNEL_COLLECTIVE,     // The larger of what the call sent and received, if it moved any.
    RAW_CHANNEL_ONE_SIDED,      // Likewise.
    RAW_CHANNEL_READ,
    RAW_CHANNEL_WRITE,
    RAW_CHANNEL_COUNT,
};

enum { RAW_SIZE_BUCKETS = 50, RAW_DURATION_BUCKETS = 12, RAW_QUICK_CALL_NS = 2048 };

// The one item of RAW_SIZES. Bucket 0 is for no bytes, and bucket n for up to 2^(n-1).
struct raw_sizes {
    uint32_t check;
    uint32_t unused;

    struct raw_bucket of[RAW_CHANNEL_COUNT][RAW_SIZE_BUCKETS];
};
#define RAW_SIZES_FIXED offsetof(struct raw_sizes, of)
static_assert(sizeof(struct raw_sizes) <= RAW_PAGE_CAPACITY, "an item lies within one page");

// The calls of one cost that took RAW_QUICK_CALL_NS or more; the quick ones cannot spare the time
// to be counted. Each bucket's limit is twice the one before, but the last has none. They tell a
// call that is always slow from one that now and then waits for a partner.
struct raw_durations {
    uint32_t check;
    uint32_t cost;

    struct raw_bucket of[RAW_DURATION_BUCKETS];
};
#define RAW_DURATIONS_FIXED offsetof(struct raw_durations, of)
