// Prints a run file's events, each as a line of JSON, with the numbers of src/record/event.h.
// usage: print_events NAME.assay
#include "support/raw_events.h"
#include "trace/tape.h"

#include <inttypes.h>
#include <stdio.h>

static void print_event(uint32_t thread, const struct event *event)
{
    printf("{\"thread\": %u, \"type\": %d, \"flags\": %d, \"site\": %u, \"enter_ns\": %" PRId64
           ", \"leave_ns\": %" PRId64 ", \"count\": %" PRIu64 ", \"inside_ns\": %" PRId64
           ", \"parts\": [",
           thread, event->type, event->flags, event->site, event->enter_ns, event->leave_ns,
           event->count, event->inside_ns);
    EVENT_EACH_PART (part, event)
        printf("%s{\"type\": %d, \"flags\": %d, \"peer\": %d, \"tag\": %d, \"bytes\": %" PRIu64 "}",
               part == event->parts ? "" : ", ", part->type, part->flags, part->peer, part->tag,
               part->in_bytes + part->out_bytes);
    puts("]}");
}

int main(int argc, char **argv)
{
    assert_int_equal(argc, 2);
    AUTO_STORE struct store *run = NULL;
    assert_succeeds(store_open(argv[1], &run));
    assert_tapes_are_sound(run);
    AUTO_TRACE struct trace trace;
    assert_succeeds(trace_load(run, &trace));
    for (uint32_t n = 0; n < trace.threads.count * TRACK_COUNT; n++) {
        AUTO_TAPE_READER struct tape_reader tape =
            tape_reader_at(&trace, run, n / TRACK_COUNT, n % TRACK_COUNT, 0);
        for (struct event event; tape_next(&tape, &event);)
            print_event(tape.thread, &event);
    }
    return 0;
}
