#include "runtime/trace/tracer.h"

#include "runtime/lock.h"
#include "runtime/mpi/unseen.h"
#include "runtime/open_call.h"
#include "runtime/openmp/team_events.h"
#include "runtime/pauses.h"
#include "runtime/trace/room.h"

enum { QUICK_CALLS_PER_COUNT = 256 };

static uint64_t later(uint64_t a, uint64_t b)
{
    return a > b ? a : b;
}

// It grows during pauses and outside the window, and else stands still.
static uint64_t left_out_ns(uint64_t gate, uint64_t at_ns)
{
    return at_ns - recording_recorded_ns(gate, at_ns);
}

void tracer_init(struct lane *lane, uint32_t id)
{
    struct tracer *tracer = &lane->tracer;
    if (!recording.process->trace.clock)
        return;
    tracer->is_wanted = true;
    tracer->lane = id;
    tracer->recording_id = recording.id;
    tracer->record = &lane->ledger.record->trace;
    tracer->left_out_ns = left_out_ns(recording.gate, clock_exact_ns());
}

static void turn(struct tracer *tracer, bool is_on)
{
    tracer->record->is_on = tracer->is_on = is_on;
}

static void give_up(struct tracer *tracer, uint64_t known_until_ns)
{
    struct raw_lane_trace *record = tracer->record;
    record->cut_ns = later(later(known_until_ns, tracer->events.last_ns), record->polls.leave_ns);
    SIGNAL_FENCE();
    // Without a cause, a signal handler could not have the lock.
    record->cut = recording.process->trace.cut ? recording.process->trace.cut : RAW_CUT_DISK;
    turn(tracer, false);
    tracer->is_wanted = false;
    tracer->word_limit = 0;
}

static bool has_page(struct tracer *tracer, struct event_table *table, enum raw_table kind)
{
    if (table->page && table->page->count < RAW_FULL_EVENT_COUNT)
        return true;
    if (!lock_take()) // No handler may come between a page's end and the next one's use.
        return false;
    // A handler that interrupted the writer may have forked, and this be the child.
    bool is_own = tracer->recording_id == recording.id;
    struct raw_page *page = is_own ? room_next_page(kind, tracer->lane, table->page) : NULL;
    if (page)
        table->page = page;
    lock_release();
    return page;
}

static void put_event(struct event_table *table, const struct event *event)
{
    event_page_publish(table->page,
                       words_put_event(event_page_end(table->page), &table->last_ns, event));
}

static bool put_polls(struct tracer *tracer)
{
    struct raw_polls *polls = &tracer->record->polls;
    if (!polls->count)
        return true;
    if (!has_page(tracer, &tracer->events, RAW_EVENTS))
        return false;
    put_event(&tracer->events, &(struct event){.type = EVENT_POLLS,
                                               .site = polls->site,
                                               .enter_ns = (int64_t)polls->enter_ns,
                                               .leave_ns = (int64_t)polls->leave_ns,
                                               .count = polls->count,
                                               .inside_ns = (int64_t)polls->inside_ns});
    SIGNAL_FENCE();
    polls->count = 0;
    return true;
}

bool tracer_make_ready(struct tracer *tracer)
{
    if (!tracer->is_wanted)
        return false;
    if (put_polls(tracer) && has_page(tracer, &tracer->events, RAW_EVENTS))
        tracer->word_limit = RAW_FULL_EVENT_COUNT;
    else
        give_up(tracer, tracer->record->entered_ns);
    return tracer->is_wanted;
}

static void add_event(struct tracer *tracer, enum event_type type, uint32_t site, uint64_t enter_ns,
                      uint64_t leave_ns)
{
    tracer_set_writing(tracer, true);
    if (tracer_is_ready(tracer))
        put_event(&tracer->events,
                  &(struct event){.type = type,
                                  .flags = type == EVENT_CALL ? tracer->ending & EVENT_FAILED : 0,
                                  .site = site,
                                  .enter_ns = (int64_t)enter_ns,
                                  .leave_ns = (int64_t)leave_ns});
    tracer->has_parts = false;
    tracer_set_writing(tracer, false);
}

void tracer_add_instant(struct lane *lane, enum event_type type, uint32_t site, uint64_t now_ns)
{
    add_event(&lane->tracer, type, site, now_ns, now_ns);
}

void tracer_drop(struct lane *lane)
{
    lane->tracer.ending |= TRACER_DROPS;
}

HOT void add_poll(struct tracer *tracer, uint32_t site, uint64_t enter_ns, uint64_t leave_ns)
{
    struct raw_polls *polls = &tracer->record->polls;
    tracer->word_limit = 0;
    if (!polls->count)
        *polls =
            (struct raw_polls){.site = site, .enter_ns = later(enter_ns, tracer->events.last_ns)};
    polls->leave_ns = later(leave_ns, polls->enter_ns);
    polls->inside_ns += later(leave_ns, enter_ns) - enter_ns;
    SIGNAL_FENCE();
    polls->count++;
}

// False if it takes add_event, or if the tracer is not ready and `may_prepare` is false.
HOT bool add_common_call(struct tracer *tracer, uint32_t site, uint64_t enter_ns, uint64_t leave_ns,
                         bool may_prepare)
{
    size_t words = 0;
    tracer_set_writing(tracer, true);
    if (may_prepare ? tracer_is_ready(tracer) : tracer_has_room(tracer)) {
        struct raw_page *page = tracer->events.page;
        words =
            words_put_call(event_page_end(page), &tracer->events.last_ns, site, enter_ns, leave_ns);
        event_page_publish(page, words);
    }
    tracer_set_writing(tracer, false);
    return words;
}

void tracer_add_call(struct lane *lane, uint32_t site, uint64_t enter_ns, uint64_t leave_ns)
{
    if (!add_common_call(&lane->tracer, site, enter_ns, leave_ns, true))
        add_event(&lane->tracer, EVENT_CALL, site, enter_ns, leave_ns);
}

// A lane that made no call through several pauses has them as one, of their total length.
static void resume(struct lane *lane, uint64_t missed_ns, uint64_t until_ns)
{
    struct tracer *tracer = &lane->tracer;
    struct raw_lane_trace *record = tracer->record;
    uint64_t since_ns = record->paused_ns ? record->paused_ns : until_ns - missed_ns;
    bool is_within_call = !record->paused_ns && until_ns <= tracer->events.last_ns;
    turn(tracer, true);
    if ((record->paused_ns || missed_ns) && !is_within_call) {
        // The counts take effect where their event begins, which must be after all recorded
        // messages.
        uint64_t begin_ns = pauses_last_begin_ns();
        if (mpi_unseen_has_any() && since_ns < begin_ns && begin_ns <= until_ns) {
            add_event(tracer, EVENT_PAUSE, 0, since_ns, begin_ns);
            since_ns = begin_ns;
        }
        mpi_trace_resume(lane);
        add_event(tracer, EVENT_PAUSE, 0, since_ns, until_ns);
    }
    record->paused_ns = 0;
}

// `unseen_ns` is the end of a call that was no event, or 0.
static void refresh(struct lane *lane, uint64_t now_ns, uint64_t unseen_ns)
{
    struct tracer *tracer = &lane->tracer;
    lane->ledger.is_news = false;
    if (!room_is_left()) {
        give_up(tracer, now_ns);
        return;
    }
    uint64_t checkpoint_ns = lane->ledger.record->totals.at_ns;
    uint64_t total_ns = left_out_ns(lane->ledger.gate, checkpoint_ns);
    uint64_t missed_ns = later(total_ns, tracer->left_out_ns) - tracer->left_out_ns;
    if (lane->ledger.is_counting) {
        uint64_t switched_ns = recording.from_ns + recording.process->pauses.switched_ns;
        tracer->left_out_ns = total_ns;
        resume(lane, missed_ns, later(unseen_ns, switched_ns < now_ns ? switched_ns : now_ns));
    } else if (!tracer->record->paused_ns) {
        turn(tracer, false);
        tracer->record->paused_ns = later(checkpoint_ns - missed_ns, tracer->events.last_ns);
    }
}

void tracer_refresh(struct lane *lane, uint64_t now_ns)
{
    if (lane->tracer.is_wanted)
        refresh(lane, now_ns, 0);
    lane->ledger.is_news = false;
}

// A flood of small reads or free semaphores must not take the room of the calls that tell who
// waits.
static bool is_left_out(struct tracer *tracer, uint64_t length_ns)
{
    if (length_ns >= RAW_QUICK_EVENT_NS || tracer->has_parts)
        return false;
    if (recording.process->trace.quick_cut_ns)
        return true;
    if (++tracer->quick_count == QUICK_CALLS_PER_COUNT) {
        tracer->quick_count = 0;
        room_count_quick_calls(QUICK_CALLS_PER_COUNT);
    }
    return false;
}

// For a call that is not MPI's.
static void finish_plain_call(struct lane *lane, uint64_t length_ns)
{
    struct tracer *tracer = &lane->tracer;
    if (!(tracer->ending & ~EVENT_FAILED) && is_left_out(tracer, length_ns))
        tracer->ending |= TRACER_DROPS;
    else if (tracer->data.type == PART_DATA)
        tracer_add_part(lane, &tracer->data);
    tracer->data = (struct part){0};
}

HOT void forget_call(struct tracer *tracer, struct raw_lane *record)
{
    record->open_cost = 0;
    tracer->ending = 0;
    tracer->has_parts = false;
    record->trace.intends[0] = record->trace.intends[1] = false;
}

__attribute__((noinline)) static void end_any_call(struct lane *lane, enum raw_kind kind)
{
    struct tracer *tracer = &lane->tracer;
    struct raw_lane *record = lane->ledger.record;
    uint64_t enter_ns = record->trace.entered_ns, leave_ns = record->open_since_ns;
    bool is_event = tracer->is_on;
    if (is_event && kind > RAW_MPI_IO)
        finish_plain_call(lane, later(leave_ns, enter_ns) - enter_ns);
    if (LIKELY(is_event && !(tracer->ending & TRACER_DROPS))) {
        if (tracer->ending == TRACER_FOLDS)
            add_poll(tracer, record->open_cost, enter_ns, leave_ns);
        else if (tracer->ending == TRACER_IDLES)
            team_events_end_idle(lane, enter_ns, leave_ns);
        else if (tracer->ending ||
                 !add_common_call(tracer, record->open_cost, enter_ns, leave_ns, true))
            add_event(tracer, EVENT_CALL, record->open_cost, enter_ns, leave_ns);
    }
    forget_call(tracer, record);
    if (UNLIKELY(lane->ledger.is_news) && tracer->is_wanted)
        refresh(lane, leave_ns, is_event ? 0 : leave_ns);
}

// The usual MPI call is dealt with here, where no register has to be saved.
void tracer_end_call(struct lane *lane, enum raw_kind kind)
{
    struct tracer *tracer = &lane->tracer;
    struct raw_lane *record = lane->ledger.record;
    if (LIKELY(tracer->is_on && kind <= RAW_MPI_IO && !lane->ledger.is_news)) {
        uint64_t enter_ns = record->trace.entered_ns, leave_ns = record->open_since_ns;
        if (tracer->ending == TRACER_FOLDS) {
            add_poll(tracer, record->open_cost, enter_ns, leave_ns);
            forget_call(tracer, record);
            return;
        }
        if (!tracer->ending &&
            add_common_call(tracer, record->open_cost, enter_ns, leave_ns, false)) {
            forget_call(tracer, record);
            return;
        }
    }
    end_any_call(lane, kind);
}

void tracer_recover(struct lane *lane)
{
    struct tracer *tracer = &lane->tracer;
    if (tracer->is_writing && has_page(tracer, &tracer->events, RAW_EVENTS)) {
        struct raw_page *page = tracer->events.page;
        event_page_publish(
            page, words_put_forget(event_page_end(page), tracer->events.last_ns, &tracer->memory));
    } else if (tracer->is_writing) {
        give_up(tracer, 0);
    }
    tracer_set_writing(tracer, false);
}

void tracer_add_sample(struct lane *lane, uint32_t site, uint64_t now_ns)
{
    struct tracer *tracer = &lane->tracer;
    if (!room_is_left())
        return;
    if (tracer->delayed_count < MOST_DELAYED_SAMPLES)
        tracer->delayed[tracer->delayed_count++] = (typeof(*tracer->delayed)){now_ns, site};
    uint32_t done = 0;
    for (; done < tracer->delayed_count && has_page(tracer, &tracer->samples, RAW_SAMPLE_EVENTS);
         done++)
        put_event(&tracer->samples,
                  &(struct event){.type = EVENT_SAMPLE,
                                  .site = tracer->delayed[done].site,
                                  .enter_ns = (int64_t)tracer->delayed[done].at_ns,
                                  .inside_ns = (int64_t)recording.process->period_ns});
    tracer->delayed_count -= done;
    for (uint32_t i = 0; i < tracer->delayed_count; i++)
        tracer->delayed[i] = tracer->delayed[done + i];
}

// Within a call, as in a callback, a region has no place on the thread's tape.
void tracer_add_region(struct lane *lane, enum event_type type, uint32_t name, uint64_t now_ns)
{
    void *const *frame = __builtin_frame_address(0);
    if (!name || !lane->times_calls || lane_is_in_call(lane, (uintptr_t)frame))
        return;
    open_call_claim(lane, frame);
    now_ns = open_call_catch_up(lane, now_ns);
    if (lane->tracer.is_on)
        tracer_add_instant(lane, type, name, now_ns);
    open_call_let_go(lane);
}
