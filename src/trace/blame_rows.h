// How long each waiter lost in each group of waits, and from that the table `wait_cause`.
#pragma once

#include "trace/blame_excess.h"

struct waiter {
    int32_t rank;
    uint32_t path;
    uint32_t pattern;
};

struct loss {
    struct waiter waiter;
    uint32_t group;
    int64_t ns;
};

// `shares` is by group. Sorts the losses.
void blame_write_rows(const struct evidence *evidence, const struct shares *shares,
                      struct loss *losses, size_t count);
