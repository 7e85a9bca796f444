// Prints every part of a run file's trace, one a line, with positions as ranks:
//
//     RANK TYPE FLAGS SHAPE COMMUNICATOR PEER TAG IN_BYTES OUT_BYTES REQUEST NUMBER
#include "trace/tape.h"

#include <inttypes.h>
#include <stdio.h>

static void print_part(const struct trace *trace, uint32_t thread, const struct part *part)
{
    uint32_t peer = trace_member(trace, part->communicator, part->peer);
    printf("%d %d %d %d %u %d %d %" PRIu64 " %" PRIu64 " %" PRIu64 " %" PRIu64 "\n",
           trace_rank_of(trace, thread), part->type, part->flags, part->shape, part->communicator,
           peer == NO_PROCESS ? PART_ANY : trace->processes.items[peer].rank, part->tag,
           part->in_bytes, part->out_bytes, part->request, part->number);
}

static struct error *print_parts(const char *path)
{
    AUTO_STORE struct store *store = NULL;
    TRY(store_open(path, &store));
    AUTO_TRACE struct trace trace = {0};
    TRY(trace_load(store, &trace));
    for (uint32_t thread = 0; thread < trace.threads.count; thread++) {
        AUTO_TAPE_READER struct tape_reader tape =
            tape_reader_at(&trace, store, thread, TRACK_CALLS, 0);
        for (struct event event; tape_next(&tape, &event);)
            EVENT_EACH_PART (part, &event)
                print_part(&trace, thread, part);
    }
    return store_check(store);
}

int main(int count, char **arguments)
{
    AUTO_ERROR struct error *error =
        count == 2 ? print_parts(arguments[1]) : error_new("usage: trace_parts RUN.assay");
    if (error)
        fprintf(stderr, "%s\n", error->message);
    return error != NULL;
}
