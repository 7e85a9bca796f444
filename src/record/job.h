// The files in NAME.assay.d that describe the job as a whole. Each *.raw file beside them is a bag
// of pages (page.h). Times are nanoseconds on CLOCK_REALTIME.
#pragma once

#include "record/agent.h"

#define RAW_JOB_FILE "job"
#define RAW_OUTCOME_FILE "outcome"

// RAW_JOB_FILE, written before the job starts: this, then `word_count` words of the command, then
// `note_count` sentences on what cannot be measured. Each ends in a NUL.
struct raw_job {
    uint32_t check; // Of the whole file.
    uint32_t version;
    uint64_t start_ns;
    uint64_t from_ns;   // --start-after, counted from `start_ns`.
    uint64_t to_ns;     // --stop-after, or UINT64_MAX.
    uint64_t max_bytes; // --max-size; 0 unless the mode is `trace`.
    uint32_t rate_hz;   // --rate, or 0.
    uint32_t keeps_source;
    uint32_t word_count;
    uint32_t note_count;
    char mode[16];
    char host[RAW_HOST_BYTES]; // Of the assay that wrote this.
    struct raw_owner owner;
    uint64_t key;    // Tells this job's copies of assay from another job's; or 0.
    uint64_t secret; // Random: it names the nodes' folders.
};

// Why the scheduler says that it ended the job.
enum raw_cause {
    RAW_CAUSE_UNKNOWN,
    RAW_CAUSE_TIME_LIMIT,
    RAW_CAUSE_CANCELLED,
    RAW_CAUSE_PREEMPTED,
    RAW_CAUSE_NODE_FAILURE,
    RAW_CAUSE_OUT_OF_MEMORY,
    RAW_CAUSE_COUNT
};

// RAW_OUTCOME_FILE, written when the job has ended, unless assay was killed with it.
struct raw_outcome {
    uint32_t check;      // Of the whole file.
    int32_t wait_status; // The command's, as waitpid gives it; or -1 if it is not known.
    uint64_t end_ns;
    int32_t signal; // The first SIGTERM, SIGINT or the like that assay itself got, or 0.
    uint32_t cause; // enum raw_cause
};
