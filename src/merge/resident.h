// Each rank's resident memory over time, and what it was made of.
#pragma once

#include "merge/arrays.h"
#include "merge/instants.h"

struct resident_level {
    uint64_t bytes; // 0 where it was not seen.
    uint64_t peak_bytes;
    uint64_t mapped_bytes;
};

struct resident_process {
    struct resident_level *levels; // For each instant, or NULL.
    struct raw_survey survey;      // Its last. The record is 0 if it has none.
    struct resident_arrays arrays;
};

struct resident {
    const struct job *job;
    const struct instants *instants;
    struct store *store;
    struct resident_process *processes; // One for each of the job's.
    struct arrays arrays;
    struct resident_level rank[MOST_INSTANTS]; // Of the rank at hand.
};

// Reads the agents' records.
void resident_init(struct resident *resident, const struct job *job,
                   const struct instants *instants, struct store *store);
void resident_deinit(struct resident *resident);

// `id` is that of the process's row.
void resident_store_process(struct resident *resident, const struct process *process,
                            struct tables *tables, int64_t id);
// Call it after the last of each rank's processes.
void resident_store_rank(struct resident *resident, int rank);
