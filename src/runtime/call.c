#include "runtime/call.h"

#include "runtime/lane.h"
#include "runtime/sys.h"
#include "runtime/thread.h"

static inline void claim(struct lane *lane, void *const *frame)
{
    lane->call.return_address = frame[1];
    SIGNAL_FENCE();
    lane->call.frame = frame;
    SIGNAL_FENCE();
}

static inline void let_go(struct lane *lane)
{
    SIGNAL_FENCE();
    lane->call.frame = NULL;
}

// Takes the open call out of the sampler's reach.
static inline struct raw_cost *take_open_cost(struct lane *lane)
{
    struct raw_cost *cost = lane->call.cost;
    lane->call.cost = NULL;
    SIGNAL_FENCE();
    return cost;
}

static inline void finish(struct lane *lane)
{
    struct ledger *ledger = &lane->ledger;
    struct raw_cost *cost = take_open_cost(lane);
    if (LIKELY(cost)) {
        uint64_t now_ns = clock_now_ns(&ledger->clock);
        if (LIKELY(now_ns < ledger->checkpoint_due_ns))
            ledger_charge(ledger, cost, now_ns);
        else
            ledger_checkpoint(ledger, cost);
        if (UNLIKELY(lane->call.samples_put_aside))
            cost->samples +=
                __atomic_exchange_n(&lane->call.samples_put_aside, 0, __ATOMIC_RELAXED);
    }
    ledger->record->open_cost = 0;
    let_go(lane);
}

static bool was_left(const struct lane *lane, uintptr_t sp)
{
    uintptr_t frame = (uintptr_t)lane->call.frame;
    bool is_on_own_stack = stack_holds(this_thread.stack, frame);
    // A signal stack can lie above the frame too. That mistake only ends a call early, but it must
    // not be made while the lane is being changed.
    if (lane->call.cost && stack_holds(this_thread.stack, sp) && (sp >= frame || !is_on_own_stack))
        return true;
    if (!is_on_own_stack && !sys_is_readable((uintptr_t)&lane->call.frame[1]))
        return true;
    return lane->call.frame[1] != lane->call.return_address;
}

bool lane_is_in_call(struct lane *lane, uintptr_t sp)
{
    if (lane->call.frame && was_left(lane, sp)) {
        claim(lane, __builtin_frame_address(0));
        finish(lane);
    }
    return lane->call.frame;
}

void lane_settle(struct lane *lane, bool ends_call)
{
    void *const *frame = __builtin_frame_address(0);
    if (lane->call.frame && ends_call) {
        claim(lane, frame);
        finish(lane);
    }
    if (!lane_is_in_call(lane, (uintptr_t)frame)) {
        claim(lane, frame);
        ledger_checkpoint(&lane->ledger, NULL);
        let_go(lane);
    } else if (lane->call.cost) {
        struct raw_cost *cost = take_open_cost(lane);
        ledger_checkpoint(&lane->ledger, cost);
        SIGNAL_FENCE();
        lane->call.cost = cost;
    }
}

__attribute__((noinline)) static struct lane *lane_after_all(void *const *frame)
{
    if (!this_thread.was_seen)
        thread_adopt();
    struct lane *lane = this_thread.lane;
    return lane && lane->times_calls && !lane_is_in_call(lane, (uintptr_t)frame) ? lane : NULL;
}

// The thread's lane, if a call may be measured in it now.
static inline struct lane *free_lane(void *const *frame)
{
    struct lane *lane = this_thread.lane;
    return LIKELY(lane && lane->times_calls && !lane->call.frame) ? lane : lane_after_all(frame);
}

bool call_is_wanted(void *const *frame)
{
    return free_lane(frame);
}

__attribute__((noinline)) static struct raw_cost *
cost_by_unwinding(struct lane *lane, const struct operation *operation, uint32_t file,
                  void *const *frame)
{
    if (recording.process->is_brief)
        return paths_cost(&lane->paths, paths_mark(&lane->paths, RAW_MARK_BRIEF), operation, file);
    if (!unwind_frame(&lane->unwinder, this_thread.stack, frame))
        return NULL;
    struct raw_cost *cost =
        paths_cost(&lane->paths, paths_node(&lane->paths, &lane->unwinder), operation, file);
    if (cost)
        call_sites_add(&lane->sites, frame, operation, &lane->unwinder, cost);
    return cost;
}

static inline struct raw_cost *cost_of(struct lane *lane, const struct operation *operation,
                                       uint32_t file, void *const *frame)
{
    struct call_site *site = call_sites_find(&lane->sites, frame, operation);
    if (UNLIKELY(!site))
        return cost_by_unwinding(lane, operation, file, frame);
    if (LIKELY(site->cost->file == file))
        return site->cost;
    struct raw_cost *cost = paths_cost(&lane->paths, site->cost->node, operation, file);
    site->cost = cost ? cost : site->cost;
    return cost;
}

__attribute__((noinline)) static uint64_t checkpoint_before_call(struct lane *lane)
{
    uint64_t now_ns = ledger_checkpoint(&lane->ledger, NULL);
    lane->times_calls = now_ns < recording.to_ns;
    sampler_watch(lane);
    return now_ns;
}

static inline bool is_mpi(enum raw_kind kind)
{
    return kind > RAW_MPI_SETUP && kind <= RAW_MPI_IO;
}

struct call call_begin(const struct operation *operation, uint32_t file, void *const *frame)
{
    struct lane *lane = free_lane(frame);
    if (!lane)
        return (struct call){0};
    claim(lane, frame);
    struct raw_lane *record = lane->ledger.record;
    struct raw_cost *cost = cost_of(lane, operation, file, frame);
    uint64_t now_ns = clock_now_ns(&lane->ledger.clock);
    if (UNLIKELY(now_ns >= lane->ledger.checkpoint_due_ns))
        now_ns = checkpoint_before_call(lane);
    if (UNLIKELY(!cost)) {
        let_go(lane);
        return (struct call){0};
    }
    bool is_counted = now_ns >= recording.from_ns && now_ns < recording.to_ns;
    lane->call.is_counted = is_counted;
    cost->count += is_counted;
    record->totals.mpi_calls += is_counted & is_mpi(operation->kind);
    record->open_since_ns = now_ns;
    record->open_cost = table_id_of(cost, sizeof *cost);
    SIGNAL_FENCE();
    lane->call.cost = cost;
    return (struct call){lane, cost};
}

// It is not, after a fork within it, or if a coroutine has moved to another thread or been set
// aside.
static inline bool is_open(struct call call)
{
    return call.lane && call.lane == this_thread.lane && call.lane->call.cost == call.cost;
}

static inline bool is_counted(struct call call)
{
    return is_open(call) && call.lane->call.is_counted;
}

void call_end(struct call call, bool failed)
{
    if (!is_open(call))
        return;
    if (UNLIKELY(failed))
        call.cost->failed += call.lane->call.is_counted;
    finish(call.lane);
}

static inline void add_to_totals(struct lane *lane, enum raw_kind kind, uint64_t in_bytes,
                                 uint64_t out_bytes)
{
    struct raw_totals *totals = &lane->ledger.record->totals;
    *(kind < RAW_MPI_IO ? &totals->received_bytes : &totals->read_bytes) += in_bytes;
    *(kind < RAW_MPI_IO ? &totals->sent_bytes : &totals->written_bytes) += out_bytes;
}

void call_add_bytes(struct call call, uint64_t in_bytes, uint64_t out_bytes)
{
    if (!is_counted(call))
        return;
    // Adding nothing could undo what another thread credits to the same cost.
    if (in_bytes)
        call.cost->in_bytes += in_bytes;
    if (out_bytes)
        call.cost->out_bytes += out_bytes;
    add_to_totals(call.lane, call.cost->kind, in_bytes, out_bytes);
}

void call_credit(struct call call, struct raw_cost *earlier, uint64_t in_bytes, uint64_t out_bytes)
{
    if (!is_counted(call) || !earlier || !earlier->count)
        return;
    if (in_bytes)
        __atomic_add_fetch(&earlier->in_bytes, in_bytes, __ATOMIC_RELAXED);
    if (out_bytes)
        __atomic_add_fetch(&earlier->out_bytes, out_bytes, __ATOMIC_RELAXED);
    add_to_totals(call.lane, earlier->kind, in_bytes, out_bytes);
}

struct raw_peer *call_peer(struct call call, int rank)
{
    if (!is_counted(call))
        return NULL;
    struct lane *lane = call.lane;
    struct raw_peer *peer = index_find(&lane->peer_index, rank, 0);
    if (UNLIKELY(!peer) && (peer = table_add(&lane->peers, &(struct raw_peer){.rank = rank})))
        index_add(&lane->peer_index, rank, 0, peer);
    return peer;
}
