// The large variables of an executable or a library, from its symbol table.
#pragma once

#include "base/vector.h"

#include <stdint.h>

struct data_symbol {
    char *name; // As its programmer would write it: "grid::field", or "/blk/" for a COMMON block.
    uint64_t address; // As the file was linked.
    uint64_t bytes;
};

struct data_symbols {
    VECTOR(struct data_symbol) all; // The largest first.
};

// Gives none if the file is gone, or no longer has this size and time.
struct data_symbols data_symbols_read(const char *path, uint64_t file_bytes, uint64_t modified_ns,
                                      uint64_t least_bytes);
void data_symbols_deinit(struct data_symbols *symbols);
