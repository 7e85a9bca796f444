// A timed call that no function's frame spans, such as a wait that begins in one callback and ends
// in another. It lasts until the thread next takes a break.
#pragma once

#include "runtime/open_call.h"

// Between held_call_break and held_call_go_on the lane is the caller's to change.
struct call_break {
    uint64_t now_ns;
    bool owns_lane; // It does not if the thread is in an ordinary timed call.
};

// Makes the call that was just begun a held one, and gives the time at which it began.
HOT uint64_t held_call_keep(struct lane *lane)
{
    lane->call.frame = held_call_frame;
    return lane->ledger.record->open_since_ns;
}

// Ends the held call, if there is one.
HOT struct call_break held_call_break(struct lane *lane)
{
    struct raw_cost *cost = lane->call.cost;
    if (lane->call.frame == held_call_frame && cost) {
        open_call_charge(lane, cost);
        return (struct call_break){lane->ledger.record->open_since_ns, true};
    }
    if (UNLIKELY(lane->call.frame) && lane_is_in_call(lane, (uintptr_t)__builtin_frame_address(0)))
        return (struct call_break){clock_now_ns(&lane->ledger.clock), false};
    open_call_claim(lane, held_call_frame);
    return (struct call_break){open_call_now_ns(lane), true};
}

// The time from the break on is the cost's; with NULL it is the program's own.
HOT void held_call_go_on(struct lane *lane, struct call_break at, struct raw_cost *cost)
{
    if (UNLIKELY(!at.owns_lane))
        return;
    if (cost)
        open_call_enter(lane, cost, raw_activity_of(cost->kind), at.now_ns);
    else
        open_call_let_go(lane);
}
