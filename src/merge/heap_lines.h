// What one rank's lines held over time, in one space: the rows of `heap_line_level`.
#pragma once

#include "merge/heap_record.h"
#include "merge/instants.h"

struct heap_line {
    uint32_t path; // The one that held most,
    double bytes;  // and how much.
};

struct line_change {
    uint32_t line;
    uint32_t instant;
    double bytes;
};

// A zeroed one is empty.
struct heap_lines {
    struct numbering keys;
    VECTOR(struct heap_line) all;
    VECTOR(struct line_change) changes;
};

// Where the lines are stored, and what bounds them.
struct lines_frame {
    int rank;
    int rank_count;
    enum raw_space space;
    struct instant_span span;  // The rank's.
    const double *total_bytes; // For each instant.
};

// The number of the line that answers for the site. Without a line of the user's, a function does.
uint32_t heap_lines_find(struct heap_lines *lines, const struct paths *paths,
                         const struct heap_site *site);
// From this instant on, the line holds so many bytes more.
void heap_lines_change(struct heap_lines *lines, uint32_t line, size_t instant, double bytes);
// Stores the largest lines and those that grow, and leaves `lines` empty.
void heap_lines_store(struct heap_lines *lines, const struct lines_frame *frame,
                      struct store *store);
