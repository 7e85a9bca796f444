// What a node's agent records: all that the kernel knows of the processes and they do not.
// Times are nanoseconds on the node's CLOCK_MONOTONIC. Processes are named by their record's id.
#pragma once

#include "record/energy.h"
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
    struct raw_quota quota;
    struct raw_energy energy;
    // The rest is for a job in which each rank has a copy of assay of its own.
    uint32_t joined_ranks;
    uint64_t failure_realtime_ns; // When the node's first rank failed, or 0.
    int32_t failure_wait_status;  // Its status, or RAW_STATUS_UNKNOWN.
};
#define RAW_AGENT_FIXED offsetof(struct raw_agent, page_count)

// A process's memory at one moment. RAW_POLLS thins out over time, as a lane's readings do. What it
// leaves out goes to RAW_RECENT_POLLS, whose items are overwritten once they are RAW_RECENT_S old.
// A reader takes both, and sorts by time.
enum { RAW_RECENT_S = 64 };

struct raw_poll {
    uint32_t check;
    uint32_t pool; // As in a usage, or 0.
    uint64_t record;
    uint64_t at_ns;
    uint64_t rss_bytes;
    uint64_t peak_rss_bytes;
    uint64_t mapped_bytes; // As in a proc_status.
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

enum raw_limit_source { RAW_LIMIT_NODE, RAW_LIMIT_CGROUP_V1, RAW_LIMIT_CGROUP_V2, RAW_LIMIT_COUNT };

// A pool is the memory that one limit applies to: a cgroup's, or else the whole node's. This is one
// at one moment. RAW_USAGES and RAW_RECENT_USAGES go together as the tables of polls do.
struct raw_usage {
    uint32_t check;
    uint32_t pool;         // From 1, within the agent's record.
    uint32_t source;       // enum raw_limit_source
    uint32_t counts_kills; // The cgroups of its processes each count their kills.
    uint64_t at_ns;
    uint64_t used_bytes; // Without what the kernel can reclaim.
    uint64_t limit_bytes;
};
#define RAW_USAGE_FIXED sizeof(struct raw_usage)

// The kernel's counts of the out-of-memory killer's victims rose between two looks.
struct raw_kills {
    uint32_t check;
    uint16_t in_cgroups; // In those of the watched processes.
    uint16_t on_node;    // Anyone's.
    uint64_t from_ns;
    uint64_t to_ns;
};
#define RAW_KILLS_FIXED sizeof(struct raw_kills)

// Whose a process's resident pages are.
enum raw_part {
    RAW_PART_ALLOCATOR, // Private anonymous memory that is none of the others.
    RAW_PART_MAPPED,    // Of RAW_SPACE_MAPPED.
    RAW_PART_STATIC,
    RAW_PART_SHARED,
    RAW_PART_FILES,
    RAW_PART_STACKS,
    RAW_PART_CODE,
    RAW_PART_ASSAY,
    RAW_PART_COUNT,
};

// A look at all of a process's mappings, under `assay heap`. Each was taken at about the most
// resident memory that the process had had, so its last is the one to tell.
struct raw_survey {
    uint32_t check;
    uint32_t first_run; // Its items of RAW_STATIC_RUNS have the ids from this on.
    uint64_t run_count;
    uint64_t record;
    uint64_t at_ns;
    uint64_t heap_bytes;   // What was live.
    uint64_t absent_bytes; // Of the allocator's writable pages: neither resident nor swapped out.
    uint64_t resident_bytes[RAW_PART_COUNT];
};
#define RAW_SURVEY_FIXED sizeof(struct raw_survey)

// Smaller arrays are not worth a name.
enum { RAW_LEAST_ARRAY_BYTES = 64 << 10 };

// An executable or a library with enough static data to hold such an array.
struct raw_image {
    uint32_t check;
    uint32_t unused;
    uint64_t file_bytes; // With `modified_ns`, tells a rebuilt file.
    uint64_t modified_ns;
    char path[984];
};
#define RAW_IMAGE_FIXED sizeof(struct raw_image)

// A stretch of an image's static data, over which its resident pages are spread about evenly.
struct raw_static_run {
    uint32_t check;
    uint32_t image;
    uint64_t start; // As the image was linked.
    uint64_t end;
    uint64_t resident_bytes;
};
#define RAW_STATIC_RUN_FIXED sizeof(struct raw_static_run)
