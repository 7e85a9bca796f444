// The books of a heap, kept from a log of its allocations and frees, and stored as the tables of
// `assay heap`. A zeroed ledger is empty.
#pragma once

#include "formats/import/builder.h"

enum { SIZE_CLASS_COUNT = 54 };

struct ledger_site {
    uint64_t allocations, allocated_bytes, temporary, held_bytes;
    uint64_t peak_bytes; // What it held at the peak of this number.
    uint64_t peak_number;
    uint64_t ticked_bytes; // What it held at the last tick.
    bool has_moved;        // Since then.
};

struct ledger_tick {
    double at_s;
    uint64_t bytes, highest_bytes;
    uint64_t resident_bytes, peak_resident_bytes; // 0 if not known.
    size_t change_count;                          // Up to here.
};

struct ledger_change {
    uint32_t path;
    int64_t bytes;
};

struct ledger {
    struct ledger_tick now;
    uint64_t allocated_bytes;
    uint64_t peak_bytes, peak_number;
    double peak_s;
    uint64_t size_counts[SIZE_CLASS_COUNT], size_bytes[SIZE_CLASS_COUNT];
    VECTOR(struct ledger_site) sites; // By the id of their path.
    VECTOR(uint32_t) moved;
    VECTOR(struct ledger_change) changes;
    VECTOR(struct ledger_tick) ticks;
};

void ledger_deinit(struct ledger *ledger);
struct error *ledger_allocate(struct ledger *ledger, uint32_t path, uint64_t bytes);
struct error *ledger_free(struct ledger *ledger, uint32_t path, uint64_t bytes, bool is_temporary);
// All that was booked since the last tick had happened by this moment.
void ledger_tick(struct ledger *ledger, double at_s);
// Ends the books at the last tick.
void ledger_store(struct ledger *ledger, struct builder *builder);
