// What a trace consists of. The runtime writes events into raw records (event_pages.h), and the run
// file keeps them on tapes (trace/tape.h). The numbers of these enums are in run files for good.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum event_type {
    EVENT_CALL,       // A timed call, or a wait of OpenMP's.
    EVENT_POLLS,      // `count` polls in a row that found nothing. Its site is the first one's.
    EVENT_SAMPLE,     // The thread was found computing. It stands for `inside_ns` of compute.
    EVENT_BEGIN,      // Of a named region.
    EVENT_END,        // Regions need not nest, and an end may lack its begin.
    EVENT_TEAM_BEGIN, // The thread begins its share of a parallel region; it has a PART_TEAM.
    EVENT_TEAM_END,
    EVENT_PAUSE, // Nothing was recorded for this long. It may have PART_UNSEEN_* parts.
    EVENT_TYPE_COUNT,
};

enum event_flag {
    EVENT_FAILED = 1,     // The call gave an error.
    EVENT_UNFINISHED = 2, // The thread was still in it when its record ends.
};

enum part_type {
    PART_SEND,       // communicator, peer, tag, out_bytes, request, number
    PART_POST,       // A receive is posted: communicator, peer, tag, request, number
    PART_RECEIVE,    // It is complete: communicator, peer, tag, in_bytes, request, number
    PART_PROBE,      // A message was found and left: communicator, peer, tag, in_bytes, number
    PART_COLLECTIVE, // communicator, peer (the root), shape, both bytes, request, number
    PART_DONE,       // The request of a send or a collective is complete.
    PART_CANCELLED,  // The request is complete, and there was no message.
    PART_FREED,      // The request was given up. Its message still travels, unseen.
    // During a pause, `number` messages were sent or received: communicator, peer, tag.
    PART_UNSEEN_SENDS,
    PART_UNSEEN_RECEIVES,
    PART_DATA, // Of I/O and one-sided calls: both bytes.
    PART_TEAM, // `number` names one run of a region, `peer` is the thread, `tag` the team's size.
    // The same, and `request` counts the run's barriers. At a pthread barrier `peer` is PART_ANY,
    // `number` names the barrier and `request` counts its rounds.
    PART_BARRIER,
    PART_LOCK,   // The call waited for the lock that `number` names.
    PART_UNLOCK, // Such a lock was let go while others waited.
    PART_TYPE_COUNT,
};

enum part_flag {
    PART_IS_SYNCHRONOUS = 1, // A send that cannot end before its receive is posted.
    PART_IS_BUFFERED = 2,    // A send that never waits for its receive.
    PART_IS_VOID = 4,        // A send or a post that turns out to be cancelled.
    PART_IS_WILD = 8,        // A post for any source or any tag.
    // The thread left the barrier before it was over, as to run a task.
    PART_IS_INTERRUPTED = 16,
};

// Who needs whom in a collective.
enum shape {
    SHAPE_BARRIER,
    SHAPE_ALL_TO_ALL, // Making a communicator is one too.
    SHAPE_FROM_ROOT,
    SHAPE_TO_ROOT,
    SHAPE_SCAN,       // Each needs the lower ranks.
    SHAPE_NEIGHBOURS, // Each needs some others, which are not recorded.
    SHAPE_COUNT,
};

enum { PART_ANY = -1 }; // As a peer or a tag: a wildcard, no root, or not known.

// One thing that a call does. A blocking receive has a PART_POST and a PART_RECEIVE, and
// MPI_Waitall a part for each request. What a type does not use is 0.
struct part {
    uint8_t type;
    uint8_t flags;
    uint8_t shape;
    uint32_t communicator;
    int32_t peer; // A position in the communicator (trace/trace.h).
    int32_t tag;
    uint64_t in_bytes;
    uint64_t out_bytes;
    // Names one start of one request, and is never used again in its process; 0 if the call blocks.
    uint64_t request;
    // Of a collective: how many came before it on the communicator. Of a message: its name in the
    // whole trace, once it is matched (trace/matching.h).
    uint64_t number;
};

enum pattern {
    PATTERN_NONE,
    PATTERN_LATE_SENDER,
    PATTERN_LATE_RECEIVER,
    PATTERN_WAIT_AT_BARRIER,
    PATTERN_WAIT_AT_NXN,
    PATTERN_LATE_BROADCAST,
    PATTERN_EARLY_REDUCE,
    PATTERN_OPENMP_BARRIER,
    PATTERN_LOCK,
    PATTERN_COUNT,
};

enum { NO_THREAD = UINT32_MAX };

// What a call lost because another thread was late. Only the analysis fills this in.
struct wait {
    uint8_t pattern;
    uint32_t cause; // The thread that it waited for, or NO_THREAD if that never came.
    // The wait begins with the call and is all lost, unless polls led up to the call. Then it
    // begins with those, and only the time within them is lost.
    int64_t from_ns;
    int64_t to_ns;
    int64_t lost_ns;
};

struct event {
    uint8_t type;
    uint8_t flags;
    uint32_t site;
    int64_t enter_ns;
    int64_t leave_ns;  // The same, for what has no length.
    uint64_t count;    // Only of EVENT_POLLS.
    int64_t inside_ns; // The time within the polls; and see EVENT_SAMPLE.
    struct wait wait;
    struct part *parts;
    size_t part_count;
};

// Declares `part`, which points at each of an event's parts in turn.
// NOLINTBEGIN(bugprone-macro-parentheses)
#define EVENT_EACH_PART(part, event)                                                              \
    for (struct part *part = (event)->parts; part && part < (event)->parts + (event)->part_count; \
         part++)
// NOLINTEND(bugprone-macro-parentheses)
