// What the runtime records of OpenMP. Times are recorded time (regions.h).
//
// A stretch of a region runs from its start or a barrier to the next barrier or its end. Every
// path that runs in a region has RAW_MARK_TEAM right under the path that opened the region.
#pragma once

#include "record/event.h"
#include "record/page.h"

// The bits of raw_process.openmp.
enum raw_openmp {
    RAW_OPENMP_GNU = 1,  // libgomp's calls are measured.
    RAW_OPENMP_TOOL = 2, // LLVM's or Intel's runtime has taken assay as its OMPT tool.
    RAW_OPENMP_TASKS_MISSED = 4,
    RAW_OPENMP_TOO_DEEP = 8, // Some regions or tasks lay within too many others.
};

enum raw_doing {
    RAW_DOING_BUSY,
    RAW_DOING_LOCK,
    RAW_DOING_TASK_WAIT,
    RAW_DOING_BARRIER,
    // Not in this part. A worker that is past its share of a region cannot see when that ends, so
    // it is RAW_IDLE at once, and the merge finds its last wait from the region's wall time.
    RAW_DOING_NOTHING,
};

// A lane's part in the teams of one region and size: as the thread of one number, and either in the
// region's own code or in the tasks from one place.
struct raw_team_part {
    uint32_t check;
    uint32_t node;      // The region's RAW_MARK_TEAM.
    uint32_t task_node; // The frame that made the tasks, under `node`; or 0.
    uint32_t team_size;
    uint32_t number;
    uint32_t unused;
    uint64_t body; // With libgomp, the frame at which the region's code begins; or 0.

    uint32_t doing; // enum raw_doing. The time from `since_ns` on is in no total.
    uint64_t since_ns;
    uint64_t count;
    uint64_t doing_ns[RAW_DOING_NOTHING];
    // The rest is the whole team's. Thread 0 adds to it at the end of each stretch.
    uint64_t is_open;
    uint64_t stretch_since_ns;
    uint64_t wall_ns;
    uint64_t busiest_ns;  // The most that any thread was busy.
    uint64_t overhead_ns; // The wall time less the most that any thread was outside the barrier.
};
#define RAW_TEAM_PART_FIXED offsetof(struct raw_team_part, doing)

// A part of `struct raw_lane`, in a trace. Idle time is no event. But if the open call is RAW_IDLE
// and intends a PART_BARRIER, it begins with the worker's wait at the end of a region.
struct raw_last_wait {
    uint32_t cost; // Of that wait.
    uint32_t node; // The region's RAW_MARK_TEAM.
    // Thread 0 writes these two.
    uint64_t closed_ns;
    uint64_t closed_run;
};

// 0 if the region is still open.
static inline uint64_t raw_last_wait_end_ns(const struct raw_last_wait *wait,
                                            const struct part *barrier)
{
    return __atomic_load_n(&wait->closed_run, __ATOMIC_ACQUIRE) == barrier->number
               ? __atomic_load_n(&wait->closed_ns, __ATOMIC_RELAXED)
               : 0;
}

// For the EVENT_TEAM_END that follows.
static inline struct part raw_team_of_barrier(const struct part *barrier)
{
    return (struct part){PART_TEAM, .peer = barrier->peer, .tag = barrier->tag,
                         .number = barrier->number};
}
