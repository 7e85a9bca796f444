#include "support/raw_events.h"

#include "trace/tape.h"

// Where the next entry goes.
static uint32_t *room_in(struct event_draft *events)
{
    const struct raw_page *last = events->page;
    if (!last || raw_page_is_final(last))
        events->page = draft_page(events->draft, events->table, events->lane,
                                  last ? last->first + last->count : 0, RAW_EVENT_ITEM_BYTES);
    return (uint32_t *)events->page->items + events->page->count;
}

void draft_part(struct event_draft *events, const struct part *part)
{
    size_t words = words_put_part(room_in(events), &events->memory, part);
    events->page->count += words;
}

void draft_event(struct event_draft *events, const struct event *event)
{
    EVENT_EACH_PART (part, event)
        draft_part(events, part);
    size_t words = words_put_event(room_in(events), &events->last_ns, event);
    events->page->count += words;
}

void draft_instant(struct event_draft *events, enum event_type type, uint32_t site, double at_s)
{
    draft_event(events,
                &(struct event){type, .site = site, .enter_ns = AT(at_s), .leave_ns = AT(at_s)});
}

uint32_t draft_world(struct draft *draft)
{
    draft->process->trace.clock = 1;
    return DRAFT_ADD(draft, RAW_COMMUNICATORS,
                     (struct raw_communicator){.made_by = draft_text(draft, "MPI_COMM_WORLD"),
                                               .key = RAW_WORLD_KEY,
                                               .rank = draft->process->mpi_rank,
                                               .size = draft->process->mpi_size});
}

void assert_tapes_are_sound(struct store *run)
{
    AUTO_TRACE struct trace trace;
    assert_succeeds(trace_load(run, &trace));
    for (uint32_t n = 0; n < trace.threads.count * TRACK_COUNT; n++) {
        const struct trace_thread *thread = &trace.threads.items[n / TRACK_COUNT];
        assert_in_range(thread->from_ns, 0, thread->to_ns);
        AUTO_TAPE_READER struct tape_reader tape =
            tape_reader_at(&trace, run, n / TRACK_COUNT, n % TRACK_COUNT, 0);
        for (struct event event; tape_next(&tape, &event);) {
            assert_in_range(event.enter_ns, thread->from_ns, event.leave_ns);
            assert_in_range(event.leave_ns, event.enter_ns, thread->to_ns);
        }
    }
    assert_succeeds(store_check(run));
}
