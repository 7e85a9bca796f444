#include "record/event_words.h"

#include <string.h>

static size_t put_body(uint32_t *out, uint32_t head, const void *body, size_t bytes)
{
    size_t length = 1;
    for (size_t i = 0; i < bytes / sizeof *out; i++) {
        memcpy(&out[length], (const char *)body + i * sizeof *out, sizeof *out);
        uint32_t is_kept = out[length] != 0;
        head |= is_kept << (WORDS_MASK_SHIFT + i);
        length += is_kept;
    }
    out[0] = head;
    return length;
}

static uint32_t event_head(uint32_t type, uint32_t flags)
{
    return (flags << WORDS_TYPE_BITS | type) << WORDS_FORM_BITS | WORDS_EVENT;
}

size_t words_put_event(uint32_t *out, uint64_t *last_ns, const struct event *event)
{
    uint64_t enter_ns = event->enter_ns, leave_ns = event->leave_ns;
    enter_ns = enter_ns > *last_ns ? enter_ns : *last_ns;
    leave_ns = leave_ns > enter_ns ? leave_ns : enter_ns;
    struct event_body body = {event->site, enter_ns - *last_ns, leave_ns - enter_ns, event->count,
                              event->inside_ns};
    if (event->type == EVENT_POLLS && body.inside_ns > body.length_ns)
        body.inside_ns = body.length_ns;
    *last_ns = leave_ns;
    return put_body(out, event_head(event->type, event->flags), &body, sizeof body);
}

size_t words_put_forget(uint32_t *out, uint64_t last_ns, struct part_memory *memory)
{
    memset(memory, 0, sizeof *memory);
    struct event_body body = {.gap_ns = last_ns};
    return put_body(out, event_head(WORDS_FORGET, 0), &body, sizeof body);
}

size_t words_put_new_part(uint32_t *out, const struct part_memory *memory, uint32_t slot)
{
    return put_body(out, slot << WORDS_FORM_BITS | WORDS_NEW_PART, &memory->slots[slot],
                    sizeof *memory->slots);
}
