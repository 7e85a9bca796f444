// The events of OpenMP in a trace. All are for a lane whose tracer `is_wanted`, and its top level.
//
// A worker that is past its share of a region is idle at once, and cannot see when the region ends.
// Thread 0 leaves that moment in the worker's record. When the worker next wakes it writes the
// start of its idle time as a barrier; if it never does, the merge does that.
#pragma once

#include "runtime/held_call.h"

// Within the call that starts a team. Thread 0's share begins with that call, before any other's.
void team_events_open(struct lane *lane, struct team *team);
// These two come during a break.
void team_events_enter(struct lane *lane, struct call_break at);
void team_events_close(struct lane *lane, struct call_break at);

// The level's wait has just begun, or gone on after a task.
void team_events_begin_wait(struct lane *lane);
// It is about to end, or to be interrupted.
void team_events_end_wait(struct lane *lane, bool passed_barrier);

// For the tracer, in place of the event of an idle time.
void team_events_end_idle(struct lane *lane, uint64_t enter_ns, uint64_t leave_ns);
