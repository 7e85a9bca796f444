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
    // No later than the next edge of the window. A thread that changes the gate sets it to 0.
    uint64_t checkpoint_due_ns;
    bool is_counting;     // The last checkpoint was recorded.
    bool is_news;         // There has been a checkpoint since the tracer last looked.
    uint64_t in_calls_ns; // Since the last checkpoint.
    int64_t to_next_call_moment_ns;
    int64_t to_next_sample_moment_ns;
    uint64_t
        cpu_ns; // These three are the kernel's counts for the thread, when they were last read.
    uint64_t voluntary_switches;
    uint64_t involuntary_switches;
    uint64_t gate; // At the last checkpoint.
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

static inline void ledger_add_call_time(struct ledger *ledger, struct raw_cost *cost,
                                        enum raw_activity activity, uint64_t spent_ns,
                                        uint64_t now_ns)
{
    cost->time_ns += spent_ns;
    ledger->record->totals.activity_ns[activity] += spent_ns;
    ledger->in_calls_ns += spent_ns;
    ledger->to_next_call_moment_ns -= (int64_t)spent_ns;
    if (UNLIKELY(ledger->to_next_call_moment_ns < 0))
        ledger_add_moment(ledger, cost, &ledger->to_next_call_moment_ns, now_ns);
}

// Charges the call under way, which ends now.
static inline void ledger_end_call(struct ledger *ledger, struct raw_cost *cost,
                                   enum raw_activity activity)
{
    uint64_t now_ns = clock_now_ns(&ledger->clock), since_ns = ledger->record->open_since_ns;
    if (UNLIKELY(now_ns >= ledger->checkpoint_due_ns)) {
        ledger_checkpoint(ledger, cost);
        return;
    }
    ledger->record->open_since_ns = now_ns;
    if (LIKELY(ledger->is_counting && now_ns > since_ns))
        ledger_add_call_time(ledger, cost, activity, now_ns - since_ns, now_ns);
}
