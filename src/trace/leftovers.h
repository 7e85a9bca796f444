// What never found its other end: the rows of `unmatched`, and the counts of `trace_total`.
#pragma once

#include "trace/needs.h"

enum leftover_kind { LEFTOVER_SEND, LEFTOVER_RECEIVE, LEFTOVER_COLLECTIVE, LEFTOVER_KIND_COUNT };

struct leftover {
    enum leftover_kind kind;
    struct arrival arrival;
    uint32_t communicator;
    const char *peers; // NULL for any.
    int32_t tag;       // Or PART_ANY.
    int64_t bytes;     // Negative if they are not known.
    bool is_blocked;
};

// A zeroed one is empty.
struct leftovers {
    uint64_t counts[LEFTOVER_KIND_COUNT];
    uint64_t unseen_ends;
    struct numbering keys;
    VECTOR(struct leftover_row) rows;
    size_t free_rows; // Those of threads that were not blocked.
};

void leftovers_deinit(struct leftovers *leftovers);
// Lists it, but leaves the counting to the caller: one collective can hold up many threads.
void leftovers_list(struct leftovers *leftovers, const struct leftover *leftover);
void leftovers_store(const struct leftovers *leftovers, const struct trace *trace);
