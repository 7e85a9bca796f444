// How events and their parts are spelt in 32-bit words, and the writing of them. Each new page
// costs the program a fault, so what is common is short: one or two words for a call, and one for a
// part like an earlier one. An entry lies within one page. Its lowest bits give its form:
//
//     WORDS_CALL        whether it is quick; site, time since the last event, length
//     WORDS_KNOWN_PART  slot, step from the last request, step from the slot's number
//     WORDS_NEW_PART    slot, a mask; then the words of the part that are not 0
//     WORDS_EVENT       type, flags, a mask; then likewise for a `struct event_body`
#pragma once

#include "record/event_pages.h"

enum words_form { WORDS_CALL, WORDS_KNOWN_PART, WORDS_NEW_PART, WORDS_EVENT };

enum {
    WORDS_FORM_BITS = 2,
    WORDS_IS_QUICK = 1 << WORDS_FORM_BITS,
    WORDS_CALL_SHIFT = WORDS_FORM_BITS + 1,
    WORDS_SITE_BITS = 15,
    WORDS_TIME_BITS = 23,
    WORDS_QUICK_SITE_BITS = 10,
    WORDS_QUICK_GAP_BITS = 9,
    WORDS_QUICK_LENGTH_BITS = 10,
    WORDS_SLOT_BITS = 10,
    WORDS_REQUEST_BITS = 12,
    WORDS_NUMBER_BITS = 8,
    WORDS_TYPE_BITS = 4,
    WORDS_MASK_SHIFT = 16,
    // A request's step is stored plus this. What is stored is 0 only for no request.
    WORDS_REQUEST_BIAS = 1 << (WORDS_REQUEST_BITS - 1),
    // As an event's type: both sides forget all parts, and `gap_ns` is the time itself.
    WORDS_FORGET = (1 << WORDS_TYPE_BITS) - 1,
};

// A part with no padding, so that it is compared a word at a time.
struct part_body {
    uint64_t what;  // type + 1, flags, shape, communicator
    uint64_t where; // peer, tag
    uint64_t in_bytes;
    uint64_t out_bytes;
    uint64_t request;
    uint64_t number;
};

struct event_body {
    uint64_t site;
    uint64_t gap_ns;
    uint64_t length_ns;
    uint64_t count;
    uint64_t inside_ns;
};

static_assert(sizeof(struct part_body) / sizeof(uint32_t) < RAW_LONGEST_ENTRY, "with its head");

// The writer and the reader each keep this, in step. It starts as zeros.
struct part_memory {
    uint64_t request;
    struct part_body slots[1 << WORDS_SLOT_BITS];
};

// Each of these writes one entry and gives its length in words. `last_ns` is where the last event
// ended; one that begins earlier is cut short at the front.

size_t words_put_event(uint32_t *out, uint64_t *last_ns, const struct event *event);
size_t words_put_forget(uint32_t *out, uint64_t last_ns, struct part_memory *memory);
// For words_put_part, which has filled the slot.
size_t words_put_new_part(uint32_t *out, const struct part_memory *memory, uint32_t slot);

// Gives 0 if the call is not of the common kind, and needs words_put_event.
static inline size_t words_put_call(uint32_t *out, uint64_t *last_ns, uint32_t site,
                                    uint64_t enter_ns, uint64_t leave_ns)
{
    uint64_t gap_ns = enter_ns - *last_ns, length_ns = leave_ns - enter_ns;
    if (!(site >> WORDS_QUICK_SITE_BITS | gap_ns >> WORDS_QUICK_GAP_BITS |
          length_ns >> WORDS_QUICK_LENGTH_BITS)) {
        *out = ((length_ns << WORDS_QUICK_GAP_BITS | gap_ns) << WORDS_QUICK_SITE_BITS | site)
                   << WORDS_CALL_SHIFT |
               WORDS_IS_QUICK;
        *last_ns = leave_ns;
        return 1;
    }
    if (__builtin_expect((gap_ns | length_ns) >> WORDS_TIME_BITS || site >> WORDS_SITE_BITS, 0))
        return 0;
    uint64_t entry = ((length_ns << WORDS_TIME_BITS | gap_ns) << WORDS_SITE_BITS | site)
                     << WORDS_CALL_SHIFT;
    __builtin_memcpy(out, &entry, sizeof entry);
    *last_ns = leave_ns;
    return 2;
}

__attribute__((always_inline)) static inline size_t
words_put_part(uint32_t *out, struct part_memory *memory, const struct part *part)
{
    uint64_t what = (part->type + 1U) | part->flags << 8 | part->shape << 16 |
                    (uint64_t)part->communicator << 32;
    uint64_t where = (uint32_t)part->peer | (uint64_t)(uint32_t)part->tag << 32;
    uint32_t slot = (what * 0x9e3779b97f4a7c15 + where * 0xc2b2ae3d27d4eb4f +
                     (part->in_bytes + part->out_bytes) * 0xd6e8feb86659fd93) >>
                    (64 - WORDS_SLOT_BITS);
    struct part_body *known = &memory->slots[slot];
    uint64_t request_step = 0, number_step = part->number - known->number;
    bool is_new = (what ^ known->what) | (where ^ known->where) |
                  (part->in_bytes ^ known->in_bytes) | (part->out_bytes ^ known->out_bytes) |
                  number_step >> WORDS_NUMBER_BITS;
    if (part->request) {
        request_step = part->request - memory->request + WORDS_REQUEST_BIAS;
        is_new |= request_step - 1 >= (1 << WORDS_REQUEST_BITS) - 1;
        memory->request = part->request;
    }
    if (__builtin_expect(is_new, 0)) {
        *known = (struct part_body){what,          where,       part->in_bytes, part->out_bytes,
                                    part->request, part->number};
        return words_put_new_part(out, memory, slot);
    }
    if (number_step) // Later loads may have to wait for the address of a store.
        known->number = part->number;
    *out = ((number_step << WORDS_REQUEST_BITS | request_step) << WORDS_SLOT_BITS | slot)
               << WORDS_FORM_BITS |
           WORDS_KNOWN_PART;
    return 1;
}
