// Writes a thread's events (record/event_pages.h). A timed call becomes one as it ends, with the
// parts that were added while it was open. All is for the lane's own thread, while it has claimed
// the lane, and keeps errno.
#pragma once

#include "record/event_words.h"
#include "record/process.h"

struct lane;

// One of the lane's two tables.
struct event_table {
    struct raw_page *page; // The last, or NULL.
    uint64_t last_ns;
};

enum { MOST_DELAYED_SAMPLES = 16 };

struct tracer {
    // The mode is `trace`, this moment is recorded and there is room. During a call it changes only
    // if the room runs out.
    bool is_on;
    bool is_wanted;  // The mode is `trace` and there is room, though recording may be paused.
    bool is_writing; // Still set if a signal handler has jumped out of the writer.
    uint8_t ending;  // What is unusual about the open call: EVENT_FAILED or TRACER_*.
    // An entry can be added without more ado while the page has fewer words than this. It is 0
    // while there are polls to write first.
    uint32_t word_limit;
    bool has_parts;       // Since the last event.
    uint32_t quick_count; // Calls that room.h has not been told of.
    uint32_t lane;
    uint64_t recording_id;
    struct raw_lane_trace *record;
    struct event_table events;
    uint64_t left_out_ns; // The time that had not been recorded, as of the last event.
    struct part data;     // What the open call moved, if its type is PART_DATA.

    // These are the signal handler's.
    struct event_table samples;
    uint32_t delayed_count; // Another thread had the lock when they needed a page.
    struct {
        uint64_t at_ns;
        uint32_t site;
    } delayed[MOST_DELAYED_SAMPLES];

    struct part_memory memory;
};

enum { TRACER_IDLES = 0x20, TRACER_DROPS = 0x40, TRACER_FOLDS = 0x80 };

// For the rest of the runtime's core.

void tracer_init(struct lane *lane, uint32_t id);
// Brings `is_on` up to date, between calls.
void tracer_refresh(struct lane *lane, uint64_t now_ns);
// The open call has just been charged.
void tracer_end_call(struct lane *lane, enum raw_kind kind);
// The thread has left a call, or the runtime's own code, other than by returning.
void tracer_recover(struct lane *lane);
// These two need no claim. The first is for the signal handler.
void tracer_add_sample(struct lane *lane, uint32_t site, uint64_t now_ns);
void tracer_add_region(struct lane *lane, enum event_type type, uint32_t name, uint64_t now_ns);

// The rest are only for a lane whose tracer `is_on`. Parts are added with writer.h.

// The open call has no parts, and is to be no event.
void tracer_drop(struct lane *lane);
// A call other than the open one, with the parts that were added since the last event.
void tracer_add_call(struct lane *lane, uint32_t site, uint64_t enter_ns, uint64_t leave_ns);
// An event that is no call, with the parts that were added since the last one.
void tracer_add_instant(struct lane *lane, enum event_type type, uint32_t site, uint64_t now_ns);
