// The ways in which a thread spends wall time. No moment is in two.
#pragma once

#include <stdbool.h>

enum activity {
    ACTIVITY_COMPUTE,
    ACTIVITY_MPI,
    ACTIVITY_MPI_SETUP,
    ACTIVITY_IO,
    ACTIVITY_SYNC,
    ACTIVITY_GPU,
    ACTIVITY_SLEEP,
    ACTIVITY_CPU_WAIT,
    ACTIVITY_OTHER,
    ACTIVITY_COUNT,
};

struct activity_words {
    const char *key; // In the run file, in JSON and in the style sheet.
    const char *title;
    const char *meaning;
    char letter; // In a chart made of text.
};

extern const struct activity_words activities[ACTIVITY_COUNT];

struct split {
    double seconds[ACTIVITY_COUNT];
};

// ACTIVITY_OTHER if there is no such key.
enum activity activity_of_key(const char *key);

double split_total(const struct split *split);
enum activity split_largest(const struct split *split);
// Whether the activity's share would be written as more than 0.0%.
bool split_shows(const struct split *split, enum activity activity);
void split_add(struct split *sum, const struct split *part, double factor);
