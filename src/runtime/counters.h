// Counts the events of --events for each thread, and notes where they arise.
//
// Totals are the kernel's counts, and are saved at each of the ledger's checkpoints. How an event
// finds its place depends on what can be done safely when it occurs:
// - A page fault in user code is in no system call, so it may raise a signal, which unwinds.
// - A context switch or a migration counts for the call that is under way, or else the next sample.
// - Of all the rest only the instruction is logged, and the merge finds its callers.
#pragma once

#include "record/process.h"

struct lane;
struct ledger;
struct counters; // A lane's; NULL without --events.

extern bool counters_are_wanted __attribute__((visibility("hidden")));

// `orders` is the text in the settings.
void counters_start_process(const char *orders);
// Adds what every thread has counted since its last checkpoint.
void counters_end_process(void);

// These are for the calling thread, and the rest only where counters are wanted.
void counters_start(struct lane *lane);
void counters_stop(struct lane *lane);

// `open_cost` is the call under way, or NULL.
void counters_checkpoint(struct ledger *ledger, const struct raw_cost *open_cost, bool is_counted);
// Where the sample that has just been taken fell.
void counters_note_sample(struct lane *lane, const struct raw_cost *cost);

// Each signal handler begins with this. True if a page fault raised the signal, and not the clock.
bool counters_enter_handler(struct lane *lane);
// Whether there is anything to place: the fault may have been the last handler's own.
bool counters_have_fault(const struct lane *lane);
// Where that fault was; NULL if that is not known.
void counters_note_fault(struct lane *lane, const struct raw_cost *cost);
// Leaves the handler's own page faults out of the counts.
void counters_leave_handler(struct lane *lane);
