// Divides a thread's wall time among the activities, so that no moment is counted twice.
//
// Timed calls are charged by the wall clock. The time between them is compute as far as the
// thread's CPU clock ran; the rest was spent waiting for a CPU, or blocked in something unseen.
// That clock costs a system call, so it is read only at checkpoints: at each sample, and at the
// first edge of a call that comes CHECKPOINT_NS after the last one. Any long wait therefore ends at
// a checkpoint.
#pragma once

#include "runtime/clock.h"
#include "runtime/recording.h"
#include "runtime/table.h"

enum { CHECKPOINT_NS = 200000 };

struct ledger {
    struct raw_lane *record;
    struct clock clock;
    uint64_t checkpoint_due_ns;
    uint64_t in_calls_ns; // Since the last checkpoint.
    int64_t to_next_call_moment_ns;
    int64_t to_next_sample_moment_ns;
    uint64_t
        cpu_ns; // These three are the kernel's counts for the thread, when they were last read.
    uint64_t voluntary_switches;
    uint64_t involuntary_switches;
    uint64_t reading_due_ns;
    struct table readings;
    struct table moments;
};

void ledger_init(struct ledger *ledger, struct raw_lane *record, uint32_t lane);
// For each thread that takes the lane.
void ledger_open(struct ledger *ledger);

// Brings the totals up to now, and gives that time. `open_cost` is the call under way, or NULL.
uint64_t ledger_checkpoint(struct ledger *ledger, struct raw_cost *open_cost);

void ledger_add_sample(struct ledger *ledger, struct raw_cost *cost, uint64_t period_ns);
void ledger_add_moment(struct ledger *ledger, const struct raw_cost *cost, int64_t *to_next_ns,
                       uint64_t now_ns);

// The nearest moment that is being recorded.
static inline uint64_t ledger_clamp(uint64_t at_ns)
{
    at_ns = at_ns < recording.to_ns ? at_ns : recording.to_ns;
    return at_ns > recording.from_ns ? at_ns : recording.from_ns;
}

// Charges the call under way with its time up to now.
static inline void ledger_charge(struct ledger *ledger, struct raw_cost *cost, uint64_t now_ns)
{
    struct raw_lane *record = ledger->record;
    int64_t spent_ns = (int64_t)(ledger_clamp(now_ns) - ledger_clamp(record->open_since_ns));
    spent_ns = spent_ns > 0 ? spent_ns : 0;
    record->open_since_ns = now_ns;
    cost->time_ns += spent_ns;
    record->totals.activity_ns[raw_activity_of(cost->kind)] += spent_ns;
    ledger->in_calls_ns += spent_ns;
    ledger->to_next_call_moment_ns -= spent_ns;
    if (UNLIKELY(ledger->to_next_call_moment_ns < 0))
        ledger_add_moment(ledger, cost, &ledger->to_next_call_moment_ns, now_ns);
}
