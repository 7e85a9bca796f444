#include "trace/critical_tape.h"

#include <sys/param.h>

enum {
    // Where whole blocks for all threads would take more, each keeps the end of its block and
    // decodes the block again for the rest.
    STEPS_IN_ALL = 1 << 20,
    FEWEST_STEPS_PER_THREAD = 512,
    // Polls that take less than one part in so many of their stretch were made in passing.
    POLLS_IN_PASSING = 10,
};

void back_tapes_init(struct back_tapes *back, const struct trace *trace, enum track track)
{
    size_t count = trace->threads.count;
    *back = (struct back_tapes){
        .reader = tape_reader_at(trace, trace->store, 0, track, LATEST_NS),
        .most_steps = MAX(STEPS_IN_ALL / (count + 1), FEWEST_STEPS_PER_THREAD),
        .tapes = memory_zeroed(count, sizeof *back->tapes),
    };
    for (size_t n = 0; n < count; n++)
        back->tapes[n] = (struct back_tape){.block_to_ns = LATEST_NS, .unread = SIZE_MAX};
}

void back_tapes_deinit(struct back_tapes *back)
{
    for (size_t n = 0; n < back->reader.trace->threads.count; n++)
        free(back->tapes[n].steps);
    free(back->tapes);
    free(back->block.items);
    tape_reader_deinit(&back->reader);
}

// A thread that looks for a message now and then while it computes is not held up by it.
static bool was_busy(const struct event *event)
{
    const struct wait *wait = &event->wait;
    return wait->from_ns < event->enter_ns &&
           wait->lost_ns < (wait->to_ns - wait->from_ns) / POLLS_IN_PASSING;
}

static void note_team(struct back_step *step, const struct part *part)
{
    step->team = part->number;
    step->leads_team = part->peer == 0;
    if (step->type == EVENT_TEAM_BEGIN && !step->leads_team) {
        step->cause = TEAM_LEADER;
        step->freed_ns = step->enter_ns;
    }
}

static void fill_step(struct back_step *step, const struct event *event)
{
    bool was_held = event->wait.pattern && !was_busy(event);
    *step = (struct back_step){.enter_ns = event->enter_ns,
                               .leave_ns = event->leave_ns,
                               .freed_ns = event->wait.to_ns,
                               .inside_ns = event->inside_ns,
                               .site = event->site,
                               .cause = was_held ? event->wait.cause : NO_THREAD,
                               .type = event->type,
                               .is_for_lock = event->wait.pattern == PATTERN_LOCK,
                               .is_after_polls = event->wait.from_ns < event->enter_ns};
    if (event->part_count && event->type != EVENT_POLLS && event->type != EVENT_SAMPLE &&
        (event->parts->type == PART_TEAM || event->parts->type == PART_BARRIER))
        note_team(step, event->parts);
}

static void decode_block(struct back_tapes *back, struct back_tape *tape, int64_t now_ns)
{
    back->block.count = 0;
    struct event event;
    while (back->block.count < tape->unread && tape_next_in_block(&back->reader, &event)) {
        if (event.enter_ns > now_ns) {
            tape->later_site = event.site;
            break;
        }
        fill_step(VECTOR_ADD(&back->block), &event);
    }
}

static void keep_last_steps(struct back_tapes *back, struct back_tape *tape)
{
    tape->count = MIN(back->block.count, back->most_steps);
    tape->unread = back->block.count - tape->count;
    if (tape->count) {
        tape->steps = memory_resize(tape->steps, tape->count, sizeof *tape->steps);
        memcpy(tape->steps, back->block.items + tape->unread, tape->count * sizeof *tape->steps);
    }
    if (!tape->unread) {
        tape->block_id = back->reader.block_id;
        tape->block_to_ns = back->reader.block_to_ns;
        tape->unread = SIZE_MAX;
    }
}

bool back_tape_refill(struct back_tapes *back, uint32_t thread, int64_t now_ns)
{
    struct back_tape *tape = &back->tapes[thread];
    const struct trace *trace = back->reader.trace;
    back->reader.thread = thread;
    // Only the parts of teams matter here.
    back->reader.block.skips_parts =
        trace->processes.items[trace->threads.items[thread].process].thread_count == 1;
    while (!tape->count) {
        back->reader.block_id = tape->block_id;
        back->reader.block_to_ns = tape->block_to_ns;
        // A block that the reader cannot get past would come again for ever.
        tape->is_spent = !tape_turn_back(&back->reader) || back->reader.block_id <= 0 ||
                         back->reader.block_id == tape->block_id;
        if (tape->is_spent)
            return false;
        decode_block(back, tape, now_ns);
        keep_last_steps(back, tape);
    }
    return true;
}
