#include "runtime/mpi/trace/start_parts.h"

#include "runtime/mpi/unseen.h"

static void count_unseen(enum part_type type, uint32_t communicator, struct envelope envelope)
{
    struct part part = envelope_part(type, communicator, envelope);
    mpi_unseen_count(&part);
}

void start_miss_send(uint32_t communicator, struct envelope to)
{
    count_unseen(PART_UNSEEN_SENDS, communicator, to);
}

void start_miss_ending(struct part part, bool is_recorded)
{
    if (is_recorded)
        mpi_unseen_keep(&part);
    else
        count_unseen(PART_UNSEEN_RECEIVES, part.communicator,
                     (struct envelope){part.peer, part.tag});
}

void start_end_request(const struct mpi_visit *visit, enum part_type type, uint64_t request,
                       bool is_recorded)
{
    if (request)
        start_add_ending(visit, (struct part){.type = type, .request = request}, is_recorded);
}

void start_end_as(const struct mpi_visit *visit, struct mpi_start start, enum part_type type)
{
    start_end_request(visit, type, start.request, start_has(&start, START_IS_RECORDED));
    if (start_goes_both_ways(&start))
        start_end_request(visit, type, start_send_request(&start),
                          start_has(&start, START_IS_RECORDED));
}

void start_abandon(const struct mpi_visit *visit, struct mpi_start start)
{
    // Its post is in no part, and its message would be in none either.
    if (start_has(&start, START_RECEIVES) && !start_has(&start, START_IS_RECORDED) &&
        !start_has(&start, START_IS_CANCELLING)) {
        if (start.from.peer == PART_ANY || start.from.tag == PART_ANY)
            mpi_unseen_lose();
        else
            count_unseen(PART_UNSEEN_RECEIVES, start.communicator, start.from);
    }
    start_end_as(visit, start, PART_FREED);
}
