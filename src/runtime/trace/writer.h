// The tracer's busiest paths. They are inlined so that a part stays in registers: to store its
// fields one by one and load them together would stall the processor.
//
// The functions that take a lane are for one whose tracer `is_on`.
#pragma once

#include "runtime/lane.h"
#include "runtime/sys.h"

// Writes the polls that are pending, and turns the page if it is full.
bool tracer_make_ready(struct tracer *tracer);

HOT bool tracer_has_room(const struct tracer *tracer)
{
    return LIKELY(tracer->word_limit && tracer->events.page->count < tracer->word_limit);
}

// Whether an entry can be added.
HOT bool tracer_is_ready(struct tracer *tracer)
{
    return tracer_has_room(tracer) || tracer_make_ready(tracer);
}

HOT void tracer_set_writing(struct tracer *tracer, bool is_writing)
{
    SIGNAL_FENCE();
    tracer->is_writing = is_writing;
    SIGNAL_FENCE();
}

HOT uint32_t *event_page_end(struct raw_page *page)
{
    return (uint32_t *)page->items + page->count;
}

HOT void event_page_publish(struct raw_page *page, size_t words)
{
    __atomic_store_n(&page->count, page->count + words, __ATOMIC_RELEASE);
}

HOT void tracer_add_part(struct lane *lane, const struct part *part)
{
    struct tracer *tracer = &lane->tracer;
    tracer->has_parts = true;
    tracer_set_writing(tracer, true);
    if (tracer_is_ready(tracer)) {
        struct raw_page *page = tracer->events.page;
        event_page_publish(page, words_put_part(event_page_end(page), &tracer->memory, part));
    }
    tracer_set_writing(tracer, false);
}

// What the open call is about to do, two parts at most. They count only if it never ends.
HOT void tracer_intend(struct lane *lane, int which, const struct part *part)
{
    struct raw_lane_trace *record = lane->tracer.record;
    struct part *kept = &record->intended[which];
    kept->type = part->type;
    kept->flags = part->flags;
    kept->shape = part->shape;
    kept->communicator = part->communicator;
    kept->peer = part->peer;
    kept->tag = part->tag;
    kept->in_bytes = part->in_bytes;
    kept->out_bytes = part->out_bytes;
    kept->request = part->request;
    kept->number = part->number;
    SIGNAL_FENCE();
    record->intends[which] = true;
}

// The open call is a poll, found nothing and has no parts.
HOT void tracer_fold(struct lane *lane)
{
    lane->tracer.ending |= TRACER_FOLDS;
}
