// A metric's amounts by call path, activity and owner (a thread or a rank), as a page holds them.
#pragma once

#include "explorer/parts.h"

#include <sys/param.h>

#define AUTO_CELLS AUTO(cells_deinit)

// What a call path spent in one activity. In ascending order, each activity's are together.
typedef uint32_t cell_site;

static inline cell_site cell_site_of(const struct profile *profile, uint32_t path,
                                     enum activity activity)
{
    return activity * profile->paths.count + path;
}

struct owned_amount {
    cell_site site;
    uint32_t owner;
    double value;
};

// A zeroed one is empty, and its owners are the page's threads.
struct cells {
    VECTOR(struct owned_amount) all;
    bool is_by_rank; // The owners are the profile's ranks, each with all its threads.
    bool is_whole;   // The amounts are counts, of which no digit may be lost.
};

void cells_deinit(struct cells *cells);
// Amounts of the same site and owner add up. NO_THREAD and 0 are passed over.
void cells_add(struct cells *cells, cell_site site, uint32_t owner, double value);

// The columns of a metric (data.ts), or NULL if there are no cells. Past `most` of them, neighbours
// whose amounts differ least share a cell, down to one for each site. It empties the cells.
json_t *cells_pack(struct page *page, struct cells *cells, size_t most);

// Cells on their way into a page, each the sum over `count` owners from `first` on.
struct cell_columns {
    VECTOR(cell_site) site;
    VECTOR(uint32_t) first;
    VECTOR(uint32_t) count;
    VECTOR(double) value;
};

void cell_columns_add(struct cell_columns *columns, cell_site site, uint32_t first, uint32_t count,
                      double value);
// Frees them too.
json_t *cell_columns_pack(struct page *page, struct cell_columns *columns, bool is_whole);
