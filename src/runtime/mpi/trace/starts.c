#include "runtime/mpi/trace/starts.h"

#include "runtime/mpi/scratch.h"
#include "runtime/mpi/unseen.h"
#include "runtime/notes.h"
#include "runtime/recording.h"

#include <errno.h>

// By handle and record. A note belongs to whichever thread holds the handle, as in requests.h.
static struct notes starts;

// One with MPI_PROC_NULL is not.
static bool is_something(const struct mpi_start *start)
{
    return start->sends || start->receives || start->is_collective;
}

static uint64_t send_request(const struct mpi_start *start)
{
    return start->request + (start->request && start->receives);
}

// Of its send or its collective.
HOT struct part outward_part(const struct mpi_start *start)
{
    struct part part =
        envelope_part(start->sends ? PART_SEND : PART_COLLECTIVE, start->communicator, start->to);
    part.out_bytes = start->out_bytes;
    part.request = send_request(start);
    if (start->sends) {
        part.flags = start->detail;
    } else {
        part.shape = start->detail;
        part.in_bytes = start->in_bytes;
        part.number = start->number;
    }
    return part;
}

HOT struct part inward_part(const struct mpi_start *start, enum part_type type)
{
    struct part part = envelope_part(type, start->communicator, start->from);
    part.request = start->request;
    return part;
}

void start_intend(const struct mpi_visit *visit, const struct mpi_start *start)
{
    bool goes_out = start->sends || start->is_collective;
    if (goes_out) {
        struct part part = outward_part(start);
        trace_intend(visit, 0, &part);
    }
    if (start->receives) {
        struct part part = inward_part(start, PART_POST);
        trace_intend(visit, goes_out, &part);
    }
}

void start_intend_end(const struct mpi_visit *visit, int which, const struct mpi_start *start)
{
    struct part part = {.type = PART_DONE, .request = start->request};
    if (start->receives)
        part = inward_part(start, PART_RECEIVE);
    if (start->receives || start->is_recorded)
        trace_intend(visit, which, &part);
}

__attribute__((noinline)) static void count_unseen(enum part_type type, uint32_t communicator,
                                                   struct envelope envelope)
{
    struct part part = envelope_part(type, communicator, envelope);
    mpi_unseen_count(&part);
}

HOT void add_beginning(const struct mpi_visit *visit, struct mpi_start *start)
{
    start->is_recorded = trace_is_on(visit);
    if (UNLIKELY(!start->is_recorded)) {
        if (start->sends)
            count_unseen(PART_UNSEEN_SENDS, start->communicator, start->to);
        return;
    }
    if (UNLIKELY(!start->communicator) && is_something(start))
        recording.process->mpi_has_unknown = true;
    if (start->sends || start->is_collective) {
        struct part part = outward_part(start);
        tracer_add_part(visit->call.lane, &part);
    }
    if (start->receives) {
        struct part part = inward_part(start, PART_POST);
        tracer_add_part(visit->call.lane, &part);
    }
}

// Only a receive means something without its beginning.
HOT void add_ending(const struct mpi_visit *visit, const struct mpi_start *start,
                    const struct part *part)
{
    if (UNLIKELY(!start->is_recorded && part->type != PART_RECEIVE))
        return;
    if (trace_is_on(visit))
        tracer_add_part(visit->call.lane, part);
    else if (start->is_recorded)
        mpi_unseen_keep(part);
    else
        count_unseen(PART_UNSEEN_RECEIVES, part->communicator,
                     (struct envelope){part->peer, part->tag});
}

static void end_plainly(const struct mpi_visit *visit, const struct mpi_start *start,
                        enum part_type type, uint64_t request)
{
    if (request)
        add_ending(visit, start, &(struct part){.type = type, .request = request});
}

static void end_both(const struct mpi_visit *visit, const struct mpi_start *start,
                     enum part_type type)
{
    end_plainly(visit, start, type, start->request);
    if (start->sends && start->receives)
        end_plainly(visit, start, type, send_request(start));
}

void start_abandon(const struct mpi_visit *visit, const struct mpi_start *start)
{
    // Its post is in no part, and its message would be in none either.
    if (start->receives && !start->is_recorded && !start->is_cancelling) {
        if (start->from.peer == PART_ANY || start->from.tag == PART_ANY)
            mpi_unseen_lose();
        else
            count_unseen(PART_UNSEEN_RECEIVES, start->communicator, start->from);
    }
    end_both(visit, start, PART_FREED);
}

HOT void end_receive(const struct mpi_visit *visit, const struct mpi_start *start,
                     const void *status)
{
    bool has_status = status && !start->has_no_status;
    struct envelope from = has_status ? envelope_in(status) : start->from;
    if (UNLIKELY(from.peer < 0 || from.tag < 0)) {
        end_plainly(visit, start, PART_FREED, start->request);
        return;
    }
    struct part part = envelope_part(PART_RECEIVE, start->communicator, from);
    part.in_bytes = has_status ? mpi_status_bytes(status) : start->in_bytes;
    part.request = start->request;
    add_ending(visit, start, &part);
}

void start_end(const struct mpi_visit *visit, const struct mpi_start *start, const void *status)
{
    if (status && start_needs_status(start) && UNLIKELY(mpi_status_is_cancelled(status))) {
        end_both(visit, start, PART_CANCELLED);
        return;
    }
    if (start->sends || start->is_collective)
        end_plainly(visit, start, PART_DONE, send_request(start));
    if (start->receives)
        end_receive(visit, start, status);
}

void start_take(struct taken_start *taken, word handle)
{
    struct mpi_start *note = notes_find(&starts, handle, recording.id);
    taken->note = note && note->request ? note : NULL;
    if (!taken->note)
        return;
    taken->handle = handle;
    taken->start = *note;
    note->request = 0;
}

HOT struct mpi_start *note_of(word handle)
{
    return notes_get(&starts, handle, recording.id, sizeof(struct mpi_start));
}

HOT void keep_in(const struct mpi_visit *visit, const struct mpi_start *start,
                 struct mpi_start *note)
{
    if (UNLIKELY(!note)) {
        start_abandon(visit, start);
        return;
    }
    if (UNLIKELY(note->request)) // The handle's last use has ended unseen.
        start_abandon(visit, note);
    *note = *start;
}

void start_keep(const struct mpi_visit *visit, const struct mpi_start *start, word handle)
{
    keep_in(visit, start, note_of(handle));
}

// Some shared handles have no name, as with Open MPI over UCX or with the standard ABI. One shows
// when two sends have it at once.
HOT bool turns_out_shared(const struct mpi_visit *visit, const struct mpi_start *start,
                          struct mpi_start *note)
{
    if (!note || start->is_collective || start->receives || start->is_persistent)
        return false;
    if (UNLIKELY(note->request) && note->sends && !note->receives) {
        uint64_t request = __atomic_exchange_n(&note->request, 0, __ATOMIC_RELAXED);
        end_plainly(visit, note, PART_DONE, request);
        note->is_shared = true;
    }
    return note->is_shared;
}

static uint64_t next_request(const struct mpi_start *start)
{
    static uint64_t last;
    uint64_t count = 1 + (start->sends && start->receives);
    uint64_t end =
        mpi.is_threaded ? __atomic_add_fetch(&last, count, __ATOMIC_RELAXED) : (last += count);
    return end - count + 1;
}

// A handle that is shared names no request, but it is given only for one that is complete.
void start_begin(const struct mpi_visit *visit, struct mpi_start *start, word handle)
{
    bool is_complete = mpi_request_is_shared(handle);
    struct mpi_start *note = is_complete ? NULL : note_of(handle);
    is_complete = is_complete || turns_out_shared(visit, start, note);
    if (is_complete && start->sends && !start->detail)
        start->detail = PART_IS_BUFFERED;
    if (is_something(start))
        start->request = next_request(start);
    add_beginning(visit, start);
    if (is_complete)
        start_end(visit, start, NULL);
    else
        keep_in(visit, start, note);
}

void start_report(const struct mpi_visit *visit, struct mpi_start *start, const void *status)
{
    if (!trace_has_request(visit)) {
        add_beginning(visit, start);
        if (start->receives)
            end_receive(visit, start, status);
        return;
    }
    word handle = mpi_handle_at(mpi_last_argument(visit), 0);
    start->is_persistent = visit->row->handler == mpi_preparing;
    if (start->is_persistent)
        start_keep(visit, start, handle);
    else
        start_begin(visit, start, handle);
}

// As in requests.c, the handles that come out may be others than those that went in.
static int start_persistent(struct mpi_visit *visit, int count, word handles)
{
    struct mpi_start *copies =
        count > 0 && handles ? mpi_scratch_take(visit, FOR_TRACING, count * sizeof *copies) : NULL;
    if (!copies)
        return visit->row->handler(visit);
    for (int i = 0; i < count; i++) {
        const struct mpi_start *note = notes_find(&starts, mpi_handle_at(handles, i), recording.id);
        copies[i] = note ? *note : (struct mpi_start){0};
    }
    int result = visit->row->handler(visit);
    for (int i = 0; result == 0 && i < count; i++) {
        copies[i].is_cancelling = false;
        copies[i].number += copies[i].is_collective;
        if (copies[i].is_persistent)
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
    return pointer ? notes_find(&starts, mpi_handle_at(pointer, 0), recording.id) : NULL;
}

int trace_cancel(struct mpi_visit *visit)
{
    struct mpi_start *note = note_of_first_argument(visit);
    if (note && !note->is_collective)
        note->is_cancelling = true;
    return visit->row->handler(visit);
}

// The last chance to learn what arrived, or whether it was cancelled.
static void end_as_freed(const struct mpi_visit *visit, const struct mpi_start *start, word handle)
{
    int program_errno = errno, is_complete = 0;
    union mpi_status status = {0};
    if (start_needs_status(start) && mpi.Request_get_status(handle, &is_complete, &status) == 0 &&
        is_complete)
        start_end(visit, start, &status);
    else
        start_abandon(visit, start);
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
