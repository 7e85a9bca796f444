#include "runtime/mpi/traffic.h"

#include "runtime/mpi/requests.h"

void mpi_traffic_count(struct call call, const struct mpi_traffic *traffic)
{
    if (traffic->in_bytes || traffic->out_bytes)
        call_add_bytes(call, traffic->in_bytes, traffic->out_bytes);
    struct raw_peer *peer = traffic->peer == MPI_NO_RANK ? NULL : call_peer(call, traffic->peer);
    if (!peer)
        return;
    if (traffic->sends) {
        peer->sent_messages++;
        peer->sent_bytes += traffic->out_bytes;
    }
    if (traffic->fetches) {
        peer->fetched_messages++;
        peer->fetched_bytes += traffic->in_bytes;
    }
}

static void measure(const struct mpi_visit *visit, struct mpi_traffic *traffic)
{
    *traffic = (struct mpi_traffic){.peer = MPI_NO_RANK};
    if (visit->row->rule)
        visit->row->rule(visit, traffic);
}

int mpi_blocking(struct mpi_visit *visit)
{
    int result = mpi_forward(visit);
    if (result != 0)
        return result;
    struct mpi_traffic traffic;
    measure(visit, &traffic);
    mpi_traffic_count(visit->call, &traffic);
    return result;
}

int mpi_receiving(struct mpi_visit *visit)
{
    union mpi_status own = {0};
    const void *status = mpi_require_status(visit, &own);
    int result = mpi_forward(visit);
    if (result != 0)
        return result;
    struct mpi_traffic traffic;
    measure(visit, &traffic);
    traffic.in_bytes = status ? mpi_status_bytes(status) : 0;
    mpi_traffic_count(visit->call, &traffic);
    return result;
}

int mpi_posting(struct mpi_visit *visit)
{
    int result = mpi_forward(visit);
    if (result != 0)
        return result;
    struct mpi_traffic traffic;
    measure(visit, &traffic);
    mpi_traffic_count(visit->call, &traffic);
    mpi_request_posted(mpi_handle_at(mpi_last_argument(visit), 0),
                       traffic.awaits ? visit->call.cost : NULL);
    return result;
}

int mpi_preparing(struct mpi_visit *visit)
{
    int result = mpi_forward(visit);
    if (result != 0)
        return result;
    struct mpi_traffic traffic;
    measure(visit, &traffic);
    mpi_request_prepared(mpi_handle_at(mpi_last_argument(visit), 0), &traffic);
    return result;
}

int mpi_freeing(struct mpi_visit *visit)
{
    if (!visit->arguments[0])
        return mpi_forward(visit);
    // Before, since another thread may be given the handle at once; and after, since the callbacks
    // of its attributes may still use it.
    word handle = mpi_handle_at(visit->arguments[0], 0);
    mpi_ranks_forget(handle);
    int result = mpi_forward(visit);
    mpi_ranks_forget(handle);
    return result;
}
