// What a node's agent records: all that the kernel knows of the processes and they do not.
// Times are nanoseconds on the node's CLOCK_MONOTONIC. Processes are named by their record's id.
#pragma once

#include "record/process.h"

// An agent's file is HOST.START-RECORD and this, so that a node's later files sort last. It also
// holds the pages that the agent copied out.
#define RAW_AGENT_SUFFIX ".agent" RAW_SUFFIX

// Tells a process from a later one with the same pid.
struct raw_owner {
    int32_t pid;
    uint32_t unused;
    uint64_t pid_namespace;
    uint64_t start_ticks; // As /proc/PID/stat gives it.
};

// The one item of page 0, which comes first in the file.
struct raw_agent {
    uint32_t check;
    uint32_t cpu_count; // The node's CPUs that are online.
    uint64_t memory_bytes;
    uint64_t start_ns;
    uint64_t start_realtime_ns;
    char host[RAW_HOST_BYTES];
    struct raw_owner owner;
    uint64_t slurm_job; // The number by which Slurm can be asked how the job ended, or 0.

    uint32_t page_count;
    uint32_t is_finished;    // 0 while it runs, and if it was killed.
    uint64_t seen_ns;        // Its last look. Processes that have no ending were alive then.
    int32_t signal;          // The first SIGTERM, SIGINT or the like that it got itself, or 0.
    uint32_t lost_processes; // Those whose file on the node never got its first page.
    // The rest is for a job in which each rank has a copy of assay of its own.
    uint32_t joined_ranks;
    uint64_t failure_realtime_ns; // When the node's first rank failed, or 0.
    int32_t failure_wait_status;  // Its status, or RAW_STATUS_UNKNOWN.
};
#define RAW_AGENT_FIXED offsetof(struct raw_agent, page_count)

// A process's memory at one moment. Polls thin out over time, as a lane's readings do.
struct raw_poll {
    uint32_t check;
    uint32_t unused;
    uint64_t record;
    uint64_t at_ns;
    uint64_t rss_bytes;
    uint64_t peak_rss_bytes;
};
#define RAW_POLL_FIXED sizeof(struct raw_poll)

enum { RAW_STATUS_UNKNOWN = -1 };

// A process was seen to end. One that lived only between two polls has no ending.
struct raw_ending_seen {
    uint32_t check;
    int32_t wait_status; // As waitpid gives it, or RAW_STATUS_UNKNOWN.
    uint64_t record;     // The last record of that process.
    uint64_t at_ns;
};
#define RAW_ENDING_FIXED sizeof(struct raw_ending_seen)
