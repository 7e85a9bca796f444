// The bins of time that a page covers.
#pragma once

#include "explorer/parts.h"

// The first and the last are cut to the page's span.
struct page_bins {
    int64_t first_id;
    size_t count;
    VECTOR(double) edges_s; // One more than there are bins, unless there are none.
    VECTOR(double) share;   // How much of each is left.
};

struct page_bins page_bins_read(const struct profile *profile);
void page_bins_deinit(struct page_bins *bins);
// The index for an id in the run file; `count` or more if the page does not have it.
uint64_t page_bin_of_id(const struct page_bins *bins, int64_t id);
