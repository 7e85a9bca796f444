#include "runtime/mpi/trace/starts.h"

#include "runtime/mpi/requests.h"
#include "runtime/mpi/scratch.h"

#include <errno.h>

struct notes mpi_starts;
uint64_t mpi_last_request;

void start_keep(const struct mpi_visit *visit, struct mpi_start start, word handle)
{
    start_keep_in(visit, &start, start_note_of(handle));
}

void start_end_at_once(const struct mpi_visit *visit, struct mpi_start start)
{
    start_end(visit, &start, NULL);
}

// As in requests.c, the handles that come out may be others than those that went in.
static int start_persistent(struct mpi_visit *visit, int count, word handles)
{
    struct mpi_start *copies =
        count > 0 && handles ? mpi_scratch_take(visit, FOR_TRACING, count * sizeof *copies) : NULL;
    if (!copies)
        return visit->row->handler(visit);
    for (int i = 0; i < count; i++) {
        const struct mpi_start *note =
            notes_find(&mpi_starts, mpi_handle_at(handles, i), recording.id);
        copies[i] = note ? *note : (struct mpi_start){0};
    }
    int result = visit->row->handler(visit);
    for (int i = 0; result == 0 && i < count; i++) {
        start_set(&copies[i], START_IS_CANCELLING, false);
        copies[i].number += start_has(&copies[i], START_IS_COLLECTIVE);
        if (start_has(&copies[i], START_IS_PERSISTENT))
            start_begin(visit, &copies[i], mpi_handle_at(handles, i));
    }
    mpi_scratch_give_back(copies);
    return result;
}

int trace_start(struct mpi_visit *visit)
{
    return start_persistent(visit, 1, visit->arguments[0]);
}

int trace_startall(struct mpi_visit *visit)
{
    return start_persistent(visit, (int)visit->arguments[0], visit->arguments[1]);
}

static struct mpi_start *note_of_first_argument(const struct mpi_visit *visit)
{
    word pointer = visit->arguments[0];
    return pointer ? notes_find(&mpi_starts, mpi_handle_at(pointer, 0), recording.id) : NULL;
}

int trace_cancel(struct mpi_visit *visit)
{
    struct mpi_start *note = note_of_first_argument(visit);
    if (note && !start_has(note, START_IS_COLLECTIVE))
        start_set(note, START_IS_CANCELLING, true);
    return visit->row->handler(visit);
}

// The last chance to learn what arrived, or whether it was cancelled.
static void end_as_freed(const struct mpi_visit *visit, const struct mpi_start *start, word handle)
{
    int program_errno = errno;
    union mpi_status status = {0};
    if (start_needs_status(start) && mpi_request_ask_last(visit->call, handle, &status))
        start_end(visit, start, &status);
    else
        start_abandon(visit, *start);
    errno = program_errno;
}

int trace_request_free(struct mpi_visit *visit)
{
    struct mpi_start *note = note_of_first_argument(visit);
    if (note && note->request)
        end_as_freed(visit, note, mpi_handle_at(visit->arguments[0], 0));
    if (note)
        *note = (struct mpi_start){0};
    return visit->row->handler(visit);
}
