// What changed between two runs, by function and by call path.
#pragma once

#include "compare/named_tree.h"

enum side { OLD, NEW, SIDE_COUNT };

enum reading {
    READING_NOISE,
    READING_DOUBTFUL, // Larger than most noise, but not beyond doubt.
    READING_FOLLOWS,  // Waiting that a change elsewhere explains.
    READING_CHANGED,
};

// The time of a function or call path without its callees, summed over ranks and threads.
struct change {
    double seconds[SIDE_COUNT];
    double counts[SIDE_COUNT]; // Calls, or for compute samples.
    double bytes[SIDE_COUNT];
    // The share of its time in which other functions ran too, so that chance decided which of them
    // a sample hit.
    double mixing[SIDE_COUNT];
    enum activity activity;
    uint32_t node; // For a function, its longest.
    enum reading reading;
    double noise_s;  // A change must be about this large to count.
    double likely_s; // The best guess at what is real in it, by which changes are ordered.
};

struct changes {
    const struct compared_run *runs;
    struct named_tree tree;
    struct change *functions; // For each of the tree's names.
    struct change *paths;     // For each of its nodes.
    bool *is_inlined;         // For each name: one build hides it in its caller, so both do here.
    double sample_s[SIDE_COUNT];
    double total_s; // Of the longer run, without threads that only wait.
};

void changes_init(struct changes *changes, const struct compared_run runs[SIDE_COUNT]);
void changes_deinit(struct changes *changes);

// noise.c: gives each function and call path its reading.
void changes_judge(struct changes *changes);

static inline double change_s(const struct change *change)
{
    return change->seconds[NEW] - change->seconds[OLD];
}

static inline double change_longer_s(const struct change *change)
{
    return fmax(change->seconds[OLD], change->seconds[NEW]);
}

static inline bool change_is_of_waiting(const struct change *change)
{
    return change->activity == ACTIVITY_MPI || change->activity == ACTIVITY_MPI_SETUP ||
           change->activity == ACTIVITY_SYNC;
}
