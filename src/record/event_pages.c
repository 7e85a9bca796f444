#include "record/event_pages.h"

#include "record/event_words.h"

#include <string.h>

// Over a century, and far from overflow.
static const uint64_t latest_ns = UINT64_C(1) << 62;

struct raw_event_reader {
    const unsigned char *next;
    size_t words_left;   // In this page.
    uint32_t word_count; // Of the pages so far.
    bool is_damaged;
    const struct part_body *half_read; // A double part, of which the second is still to come.
    uint64_t last_ns;
    struct part_memory memory;
};

const size_t raw_event_reader_bytes = sizeof(struct raw_event_reader);

void raw_events_turn(struct raw_event_reader *reader, const struct raw_page *page)
{
    reader->is_damaged |= reader->words_left || page->first != reader->word_count ||
                          page->count > RAW_PAGE_CAPACITY / RAW_EVENT_ITEM_BYTES;
    reader->next = page->items;
    reader->words_left = page->count;
    reader->word_count += page->count;
}

static uint32_t take_word(struct raw_event_reader *reader)
{
    uint32_t word = 0;
    if (!reader->words_left) {
        reader->is_damaged = true;
        return 0;
    }
    memcpy(&word, reader->next, sizeof word);
    reader->next += sizeof word;
    reader->words_left--;
    return word;
}

static uint32_t take_bits(uint64_t *bits, int count)
{
    uint32_t taken = *bits & ((1U << count) - 1);
    *bits >>= count;
    return taken;
}

// A field is stored whole, as it will soon be loaded.
static inline void take_body(struct raw_event_reader *reader, uint32_t mask, void *body,
                             size_t bytes)
{
    reader->is_damaged |= mask >> bytes / sizeof(uint32_t) != 0;
#pragma GCC unroll 6
    for (size_t at = 0; at < bytes; at += sizeof(uint64_t), mask >>= 2) {
        uint64_t field = mask & 1 ? take_word(reader) : 0;
        if (mask & 2)
            field |= (uint64_t)take_word(reader) << 32;
        memcpy((char *)body + at, &field, sizeof field);
    }
}

static inline enum raw_found give_event(struct raw_event_reader *reader, uint8_t type,
                                        uint8_t flags, struct event_body body, struct event *event)
{
    uint64_t enter_ns = reader->last_ns + body.gap_ns;
    reader->last_ns = enter_ns + body.length_ns;
    reader->is_damaged |=
        type >= EVENT_TYPE_COUNT || flags & ~EVENT_FAILED || body.site >> 32 ||
        (body.gap_ns | body.length_ns | body.count | body.inside_ns | reader->last_ns) >= latest_ns;
    event->type = type;
    event->flags = flags;
    event->site = body.site;
    event->enter_ns = (int64_t)enter_ns;
    event->leave_ns = (int64_t)reader->last_ns;
    event->count = body.count;
    event->inside_ns = (int64_t)body.inside_ns;
    event->wait = (struct wait){0};
    return RAW_FOUND_EVENT;
}

static inline struct part part_in(const struct part_body *body)
{
    return (struct part){
        .type = body->what - 1,
        .flags = body->what >> 8 & ~RAW_PART_IS_DOUBLE,
        .shape = body->what >> 16,
        .communicator = body->what >> 32,
        .peer = (int32_t)body->where,
        .tag = (int32_t)(body->where >> 32),
        .in_bytes = body->in_bytes,
        .out_bytes = body->out_bytes,
        .request = body->request,
        .number = body->number,
    };
}

static inline enum raw_found give_part(struct raw_event_reader *reader,
                                       const struct part_body *body, struct part *part)
{
    *part = part_in(body);
    if (body->request)
        reader->memory.request = body->request;
    reader->is_damaged |= part->type >= PART_TYPE_COUNT || part->shape >= SHAPE_COUNT;
    if (body->what >> 8 & RAW_PART_IS_DOUBLE) {
        reader->half_read = body;
        reader->is_damaged |= part->type != PART_RECEIVE && part->type != PART_SEND;
        if (part->type == PART_RECEIVE) {
            part->type = PART_POST;
            part->in_bytes = 0;
        }
    }
    return RAW_FOUND_PART;
}

static enum raw_found give_second_half(struct raw_event_reader *reader, struct part *part)
{
    *part = part_in(reader->half_read);
    if (part->type == PART_SEND)
        *part = (struct part){.type = PART_DONE, .request = part->request};
    reader->half_read = NULL;
    return RAW_FOUND_PART;
}

static enum raw_found read_call(struct raw_event_reader *reader, uint64_t bits, struct event *event)
{
    struct event_body body = {0};
    if (take_bits(&bits, 1)) {
        body.site = take_bits(&bits, WORDS_QUICK_SITE_BITS);
        body.gap_ns = take_bits(&bits, WORDS_QUICK_GAP_BITS);
    } else {
        bits |= (uint64_t)take_word(reader) << (32 - WORDS_CALL_SHIFT);
        body.site = take_bits(&bits, WORDS_SITE_BITS);
        body.gap_ns = take_bits(&bits, WORDS_TIME_BITS);
    }
    body.length_ns = bits;
    return give_event(reader, EVENT_CALL, 0, body, event);
}

static enum raw_found read_known_part(struct raw_event_reader *reader, uint64_t bits,
                                      struct part *part)
{
    struct part_body *known = &reader->memory.slots[take_bits(&bits, WORDS_SLOT_BITS)];
    uint32_t step = take_bits(&bits, WORDS_REQUEST_BITS);
    known->request = step ? reader->memory.request + step - WORDS_REQUEST_BIAS : 0;
    known->number += bits;
    return give_part(reader, known, part);
}

static enum raw_found read_new_part(struct raw_event_reader *reader, uint64_t bits,
                                    struct part *part)
{
    uint32_t mask = bits >> (WORDS_MASK_SHIFT - WORDS_FORM_BITS);
    struct part_body *known = &reader->memory.slots[take_bits(&bits, WORDS_SLOT_BITS)];
    take_body(reader, mask, known, sizeof *known);
    return give_part(reader, known, part);
}

// Gives RAW_FOUND_END if the entry is no event.
static enum raw_found read_event(struct raw_event_reader *reader, uint64_t bits,
                                 struct event *event)
{
    struct event_body body;
    take_body(reader, bits >> (WORDS_MASK_SHIFT - WORDS_FORM_BITS), &body, sizeof body);
    uint8_t type = take_bits(&bits, WORDS_TYPE_BITS);
    if (type != WORDS_FORGET)
        return give_event(reader, type, (uint8_t)bits, body, event);
    reader->is_damaged |= body.gap_ns < reader->last_ns || body.gap_ns >= latest_ns;
    reader->last_ns = body.gap_ns;
    memset(&reader->memory, 0, sizeof reader->memory);
    return RAW_FOUND_END;
}

enum raw_found raw_events_next(struct raw_event_reader *reader, struct event *event,
                               struct part *part)
{
    if (reader->half_read && !reader->is_damaged)
        return give_second_half(reader, part);
    enum raw_found found = RAW_FOUND_END;
    while (found == RAW_FOUND_END && reader->words_left && !reader->is_damaged) {
        uint64_t bits = take_word(reader);
        enum words_form form = take_bits(&bits, WORDS_FORM_BITS);
        found = form == WORDS_CALL         ? read_call(reader, bits, event)
                : form == WORDS_KNOWN_PART ? read_known_part(reader, bits, part)
                : form == WORDS_NEW_PART   ? read_new_part(reader, bits, part)
                                           : read_event(reader, bits, event);
    }
    return reader->is_damaged ? RAW_FOUND_DAMAGE : found;
}
