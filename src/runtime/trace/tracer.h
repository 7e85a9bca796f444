// Writes a thread's events (record/event_pages.h). A timed call becomes one as it ends, with the
// parts that were added while it was open. All is for the lane's own thread, while it has claimed
// the lane, and keeps errno.
#pragma once

#include "record/event_pages.h"

struct lane;

struct tracer {
    bool is_on; // The mode is `trace`, this moment is recorded and there is room.
};

// The rest are only for a lane whose tracer `is_on`.

void tracer_add_part(struct lane *lane, const struct part *part);
// What the open call is about to do, two parts at most. They count only if it never ends.
void tracer_intend(struct lane *lane, int which, const struct part *part);
// The open call is a poll, and found nothing.
void tracer_fold(struct lane *lane);
// An event that is no call, with the parts that were added since the last one.
void tracer_add_instant(struct lane *lane, enum event_type type, uint32_t site, uint64_t now_ns);
