#include "runtime/mpi/traffic.h"

#include "runtime/mpi/frees.h"
#include "runtime/mpi/requests.h"
#include "runtime/mpi/trace/communicators.h"

// `traffic` is set only if the call succeeds.
HOT int forward_and_measure(struct mpi_visit *visit, struct mpi_traffic *traffic)
{
    uint32_t free_count = __atomic_load_n(&mpi_free_count, __ATOMIC_RELAXED);
    int result = mpi_forward(visit);
    if (result != 0)
        return result;
    *traffic = (struct mpi_traffic){
        .peer = MPI_NO_RANK, .is_collective = visit->row->operation.kind == RAW_MPI_COLLECTIVE};
    if (!visit->row->rule)
        return result;
    if (!mpi.is_threaded) {
        visit->row->rule(visit, traffic);
    } else if (mpi_frees_hold(visit, free_count)) {
        visit->row->rule(visit, traffic);
        mpi_frees_allow();
    }
    if (visit->measured) { // Only what a trace needs: to load the flags together would stall.
        visit->measured->in_bytes = traffic->in_bytes;
        visit->measured->out_bytes = traffic->out_bytes;
        visit->measured->awaits = traffic->awaits;
    }
    return result;
}

static word new_request(const struct mpi_visit *visit)
{
    return mpi_handle_at(mpi_last_argument(visit), 0);
}

int mpi_blocking(struct mpi_visit *visit)
{
    struct mpi_traffic traffic;
    int result = forward_and_measure(visit, &traffic);
    if (result == 0)
        mpi_traffic_count(visit->call, &traffic);
    return result;
}

int mpi_receiving(struct mpi_visit *visit)
{
    union mpi_status own = {0};
    const void *status = mpi_require_status(visit, &own);
    struct mpi_traffic traffic;
    int result = forward_and_measure(visit, &traffic);
    if (result == 0) {
        traffic.in_bytes = status ? mpi_status_bytes(status) : 0;
        mpi_traffic_count(visit->call, &traffic);
    }
    return result;
}

int mpi_posting(struct mpi_visit *visit)
{
    struct mpi_traffic traffic;
    int result = forward_and_measure(visit, &traffic);
    if (result == 0) {
        mpi_traffic_count(visit->call, &traffic);
        mpi_request_posted(new_request(visit), traffic.awaits ? visit->call.cost : NULL);
    }
    return result;
}

int mpi_preparing(struct mpi_visit *visit)
{
    struct mpi_traffic traffic;
    int result = forward_and_measure(visit, &traffic);
    if (result == 0)
        mpi_request_prepared(new_request(visit), &traffic);
    return result;
}

int mpi_freeing(struct mpi_visit *visit)
{
    if (!visit->arguments[0])
        return mpi_forward(visit);
    // Before, since another thread may be given the handle at once; and after, since the callbacks
    // of its attributes may still use it.
    word handle = mpi_handle_at(visit->arguments[0], 0);
    mpi_frees_announce(handle);
    mpi_ranks_forget(handle);
    mpi_communicator_forget(handle);
    int result = mpi_forward(visit);
    mpi_ranks_forget(handle);
    return result;
}
