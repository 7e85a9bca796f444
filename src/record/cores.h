// Where threads may run and did run, and what their node's CPUs are. CPUs have the kernel's
// numbers.
#pragma once

#include "record/page.h"

// On a node that can have more, bindings are not known.
enum { RAW_MOST_CPUS = 2048 };

// The CPUs that a lane's thread was allowed at its latest sample; none if it has had no sample.
struct raw_binding {
    uint64_t words[RAW_MOST_CPUS / 64];
};

// A CPU on which a lane's samples fell.
struct raw_visit {
    uint32_t check;
    uint32_t cpu;

    uint64_t samples;
};
#define RAW_VISIT_FIXED offsetof(struct raw_visit, samples)

// An online CPU, as an agent found it. All are written again each time that the agent's age has
// doubled, and at its end. The last item of each holds.
struct raw_cpu {
    uint32_t check;
    uint16_t cpu;
    uint16_t is_in_cpuset;
    int32_t core;   // The lowest CPU of its physical core; -1 if unknown, as is the next.
    int32_t socket; // As the firmware numbers them.
    // Clock ticks since the agent began: spent on any program or taken by a hypervisor, and in all.
    uint32_t busy_ticks;
    uint32_t all_ticks;
};
#define RAW_CPU_FIXED sizeof(struct raw_cpu)

// The tightest limit on CPU time among the job's cgroups on a node. Zeroed if there is none.
struct raw_quota {
    uint64_t quota_us; // In each period.
    uint64_t period_us;
    uint64_t periods; // Those in which something ran, since the agent first saw the limit.
    uint64_t throttled_periods;
};
