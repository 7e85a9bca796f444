// Where functions begin, from .eh_frame, which stripping leaves in place.
#pragma once

#include "symbols/elf_file.h"
#include "symbols/ranges.h"

#include <elfutils/libdw.h>

struct unwind_table {
    Dwarf_CFI *rules;
    uint64_t base;
    const char *entries; // Pairs of 32-bit offsets from `base`, sorted: a function and its FDE.
    size_t count;
};

void unwind_table_init(struct unwind_table *table, const struct elf_file *file);
void unwind_table_deinit(struct unwind_table *table);

// From the start of the function that covers the address to that of the next, or for the last to
// the table itself. It is empty, and at the address, if the table has none.
struct range unwind_table_function(const struct unwind_table *table, uint64_t address);
