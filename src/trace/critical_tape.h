// A tape that is read from its end to its start, with only what the critical path needs of it.
#pragma once

#include "trace/tape.h"

enum { TEAM_LEADER = NO_THREAD - 1 };

struct back_step {
    int64_t enter_ns;
    int64_t leave_ns;
    int64_t freed_ns; // When `cause` let the thread go on.
    union {
        int64_t inside_ns; // Of polls and samples.
        uint64_t team;     // If it `leads_team`, or its cause is TEAM_LEADER.
    };
    uint32_t site;
    uint32_t cause; // A thread, TEAM_LEADER, or NO_THREAD if nothing held this one up.
    uint8_t type;
    bool is_after_polls; // The wait began before the event did.
    bool is_for_lock;
    bool leads_team;
};

// All the tapes of one track. They take turns with one reader, and each keeps a few steps.
struct back_tapes {
    struct tape_reader reader;
    size_t most_steps;
    VECTOR(struct back_step) block;
    struct back_tape {
        struct back_step *steps;
        size_t count;
        uint32_t later_site; // Of the event that follows the last step, or 0.
        bool is_spent;
        // The next steps are the first `unread` events of the block before this one.
        int64_t block_id;
        int64_t block_to_ns;
        size_t unread;
    } * tapes;
};

void back_tapes_init(struct back_tapes *back, const struct trace *trace, enum track track);
void back_tapes_deinit(struct back_tapes *back);
// For back_step_at. False at the start of the tape.
bool back_tape_refill(struct back_tapes *back, uint32_t thread, int64_t now_ns);

static inline void back_step_drop(struct back_tapes *back, uint32_t thread)
{
    struct back_tape *tape = &back->tapes[thread];
    tape->later_site = tape->steps[--tape->count].site;
}

// The last step that begins no later than `now_ns`, or NULL. Those after it are gone for good.
static inline struct back_step *back_step_at(struct back_tapes *back, uint32_t thread,
                                             int64_t now_ns)
{
    struct back_tape *tape = &back->tapes[thread];
    while (tape->count && tape->steps[tape->count - 1].enter_ns > now_ns)
        back_step_drop(back, thread);
    if (!tape->count && (tape->is_spent || !back_tape_refill(back, thread, now_ns)))
        return NULL;
    return &tape->steps[tape->count - 1];
}
