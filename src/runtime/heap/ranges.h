// The anonymous memory that the program has mapped, and its threads' stacks. The record has them
// for the agent. The caller holds the runtime's lock.
#pragma once

#include "runtime/heap/heap_site.h"

struct range {
    uintptr_t start;
    uintptr_t end;
    struct heap_site *site;
};

// Begins with none, for a new record.
void ranges_start(void);

// It overlaps no other. Fails if there is no room.
bool ranges_add(struct range range);
// Takes out and gives one piece that lies between these addresses. It has no site if none is left.
struct range ranges_cut(uintptr_t start, uintptr_t end);

// NULL if there is no room.
struct shown_range *ranges_show(enum raw_range_kind kind, uintptr_t start, uintptr_t end);
void ranges_hide(struct shown_range *shown);
