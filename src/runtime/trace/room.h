// The pages that a process may spend on events: its share of --max-size, if the disk has them.
#pragma once

#include "record/settings.h"

// For each new record.
void room_start(const struct settings *settings);
bool room_is_left(void);
// Sets the process's `quick_cut_ns` once such calls have taken about a quarter of its share.
void room_count_quick_calls(uint32_t count);

// The page after `full`, which may be NULL and is not to be touched again. Gives NULL, and keeps
// `full`, if there is no room or a signal handler cannot have the lock.
struct raw_page *room_next_page(enum raw_table table, uint32_t lane, struct raw_page *full);
// For a page of another table that grows with the trace. It is not to be touched again. The caller
// holds the lock.
void room_charge_page(const struct raw_page *full);
