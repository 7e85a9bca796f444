// Times summed under whole numbers, such as ranks or paths, of which only a few may occur.
#pragma once

#include "base/number_set.h"
#include "base/numbering.h"

#define AUTO_SUMS AUTO(sums_deinit)

struct sum {
    int64_t key;
    double time_s;
};

// A zeroed struct is empty.
struct sums {
    struct numbering keys;
    VECTOR(struct sum) rows;
    double time_s;
};

void sums_deinit(struct sums *sums);
void sums_add(struct sums *sums, int64_t key, double time_s);
double sums_of(const struct sums *sums, int64_t key);
// The first of the longest; zeroed if there is none.
struct sum sums_top(const struct sums *sums);
// The keys, which must be ranks, that have at least this share of the longest's time.
struct number_set sums_ranks(const struct sums *sums, double least_share);
// Puts the longest first, after which no key can be added or looked up.
void sums_sort(struct sums *sums);
