// What the runtime records of a process's allocations, under `assay heap`.
//
// Each thread writes to a heap lane of its own, whose number has RAW_HEAP_LANE_BIT set. A heap lane
// has the tables RAW_NODES, RAW_HEAP_LANE, RAW_HEAP_SITES, RAW_HEAP_LEVELS and RAW_HEAP_RECENT, and
// passes from a finished thread to a new one. A forked child begins with nothing: the blocks that
// it inherits stay its parent's.
#pragma once

#include "record/page.h"

#define RAW_HEAP_LANE_BIT UINT32_C(0x80000000)

// Each has its own totals and its own peak.
enum raw_space {
    RAW_SPACE_HEAP,   // The malloc family, and new. Sizes are those that were asked for.
    RAW_SPACE_MAPPED, // Anonymous mmap that is neither the allocator's nor PROT_NONE, in whole
                      // pages.
    RAW_SPACE_COUNT,
};

enum {
    // A thread adds to its process's total once it has gained or lost this much. So a peak can be
    // too low by twice this for each heap lane, unless there is only one.
    RAW_HEAP_STEP_BYTES = 16 << 10,
    // Class 0 has the sizes 0 and 1, and class N those above 2^(N-1), up to 2^N.
    RAW_SIZE_CLASSES = 48,
};

struct raw_heap_total {
    // These two change together. Each is off by less than RAW_HEAP_STEP_BYTES for each heap lane.
    _Alignas(16) int64_t live_bytes;
    int64_t peak_bytes; // The sum of raw_heap_bytes_at_peak over the sites is the better figure.
    uint64_t peak_ns;   // When the peak was reached, or was less than RAW_HEAP_STEP_BYTES away.
};

enum raw_heap_state {
    RAW_HEAP_OFF,
    RAW_HEAP_ON,
    RAW_HEAP_HIDDEN, // `allocator` comes before the runtime, so no call of malloc reaches that.
};

// A part of `struct raw_process`.
struct raw_heap {
    uint32_t state;        // enum raw_heap_state
    uint32_t allocator;    // A text: the path of the library or program whose malloc is used.
    uint64_t sample_bytes; // --sample, or 0. With it, all figures of RAW_SPACE_HEAP are estimates.
    uint64_t lost_allocations; // Those that are in no figure, for want of room.
    uint64_t unseen_frees; // Blocks whose address came again: they were freed past the wrappers.
    uint64_t table_bytes;  // What the runtime's table of blocks has grown by.
    struct raw_heap_total totals[RAW_SPACE_COUNT];
};

// The one item of RAW_HEAP_LANE.
struct raw_heap_lane {
    uint32_t check;
    uint32_t unused;

    uint64_t changed_ns[RAW_SPACE_COUNT]; // When it last read the clock,
    int64_t total_bytes[RAW_SPACE_COUNT]; // and the process's total just after.
    // The highest total of the process that it saw after its last level, and by `changed_ns`.
    int64_t highest_bytes[RAW_SPACE_COUNT];
    struct {
        uint64_t allocations;
        uint64_t bytes;
    } sizes[RAW_SIZE_CLASSES]; // Of RAW_SPACE_HEAP.
};
#define RAW_HEAP_LANE_FIXED offsetof(struct raw_heap_lane, changed_ns)

// What one lane did to the blocks of one call path. A lane that frees another's block has a site
// for that which names the other's node, and only ever goes down. Several sites may name one node:
// the truth is their sum. A path ends at the caller of malloc, or within operator new.
struct raw_heap_site {
    uint32_t check;
    uint32_t node;
    uint32_t node_lane; // The heap lane whose RAW_NODES has `node`.
    uint32_t space;     // enum raw_space

    int64_t live_bytes;
    int64_t earlier_bytes;   // See raw_heap_bytes_at_peak.
    int64_t seen_peak_bytes; // The total's `peak_bytes` before the site last changed.
    uint64_t allocations;    // A realloc is a free and an allocation.
    uint64_t allocated_bytes;
    uint64_t temporaries; // Freed by the thread that allocated them, before it allocated again.
    int64_t
        held_bytes;   // The sum of `live_bytes` over all lanes, just after this one's last change,
    uint64_t held_ns; // which was about then.
};
#define RAW_HEAP_SITE_FIXED offsetof(struct raw_heap_site, live_bytes)

// A site keeps what it held when it is first changed after a new peak, so a peak costs no search.
static inline int64_t raw_heap_bytes_at_peak(const struct raw_heap_site *site,
                                             const struct raw_heap_total *total)
{
    return site->seen_peak_bytes == total->peak_bytes ? site->earlier_bytes : site->live_bytes;
}

enum raw_level_kind {
    RAW_LEVEL_SITE,    // The `held_bytes` of `site`, until the next level that any lane gives its
                       // node.
    RAW_LEVEL_TOTAL,   // The same for the process's total.
    RAW_LEVEL_HIGHEST, // The highest total that the lane saw since the last of these.
};

// Memory over time. All begins at 0, and each lane's and site's own item is its last level. A site
// gets a level only when it has moved by 1/256 of the process's total, or has grown by a quarter
// past its highest level.
//
// RAW_HEAP_LEVELS thins out as the run goes on, to 1/128 of the time so far. RAW_HEAP_RECENT stays
// as fine as RAW_RECENT_SPACING_NS, but is a ring: the oldest item is overwritten. An item of the
// ring that fails its checksum was being overwritten, which is no damage. Every item of either
// table is true, so a reader takes both, and sorts by time.
struct raw_heap_level {
    uint32_t check;
    uint32_t site; // An id in the lane's RAW_HEAP_SITES, or 0.
    uint32_t kind; // enum raw_level_kind
    uint32_t space;
    uint64_t at_ns;
    int64_t bytes;
};
#define RAW_HEAP_LEVEL_FIXED sizeof(struct raw_heap_level)

enum { RAW_RECENT_SPACING_NS = 250000000 };

enum raw_range_kind {
    RAW_RANGE_UNUSED,
    RAW_RANGE_MAPPED, // Of RAW_SPACE_MAPPED.
    RAW_RANGE_STACK, // Of a thread that the program started. The C library may keep it for another.
};

// RAW_HEAP_RANGES, in lane 0: whose the anonymous addresses are just now, for the agent. Items are
// used again. The runtime's own anonymous memory has both `nr` and `dd` among its VmFlags in smaps.
struct raw_heap_range {
    uint32_t check;
    uint32_t unused;

    uint64_t kind; // enum raw_range_kind
    uint64_t start;
    uint64_t end;
};
#define RAW_HEAP_RANGE_FIXED offsetof(struct raw_heap_range, kind)
