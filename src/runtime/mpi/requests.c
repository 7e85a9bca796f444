#include "runtime/mpi/requests.h"

#include "runtime/mpi/scratch.h"

#include <errno.h>

struct notes mpi_requests;

void mpi_request_prepared(word handle, const struct mpi_traffic *traffic)
{
    struct mpi_request *request = mpi_request_get(handle);
    if (request)
        *request = (struct mpi_request){.at_start = *traffic, .is_persistent = true};
}

// Open MPI swaps a request for a new one as it starts it, if its last buffered send is still in
// flight. So each note is copied before the call, and stored under the handle that comes out.
static int start(struct mpi_visit *visit, int count, word handles)
{
    if (count <= 0 || !handles)
        return mpi_forward(visit);
    struct mpi_request *copies = mpi_scratch_take(visit, FOR_HANDLING, count * sizeof *copies);
    if (!copies)
        return mpi_forward(visit);
    for (int i = 0; i < count; i++) {
        const struct mpi_request *request = mpi_request_find(mpi_handle_at(handles, i));
        copies[i] = request ? *request : (struct mpi_request){0};
    }
    int result = mpi_forward(visit);
    for (int i = 0; result == 0 && i < count; i++) {
        if (!copies[i].is_persistent)
            continue;
        mpi_traffic_count(visit->call, &copies[i].at_start);
        copies[i].receiver = copies[i].at_start.awaits ? visit->call.cost : NULL;
        struct mpi_request *request = mpi_request_get(mpi_handle_at(handles, i));
        if (request)
            *request = copies[i];
    }
    mpi_scratch_give_back(copies);
    return result;
}

int mpi_start(struct mpi_visit *visit)
{
    return start(visit, 1, visit->arguments[0]);
}

int mpi_startall(struct mpi_visit *visit)
{
    return start(visit, (int)visit->arguments[0], visit->arguments[1]);
}

// The last chance to learn what arrived. The handle is known to be good, since it is owed bytes.
static void credit_if_complete(struct call call, word handle, struct raw_cost *receiver)
{
    int program_errno = errno, is_complete = 0;
    union mpi_status status = {0};
    if (mpi.Request_get_status(handle, &is_complete, &status) == 0 && is_complete)
        mpi_request_credit(call, receiver, &status);
    errno = program_errno;
}

int mpi_request_free(struct mpi_visit *visit)
{
    word handle = visit->arguments[0] ? mpi_handle_at(visit->arguments[0], 0) : 0;
    struct mpi_request *request = mpi_request_find(handle);
    if (request) {
        if (request->receiver && visit->call.lane)
            credit_if_complete(visit->call, handle, request->receiver);
        *request = (struct mpi_request){0};
    }
    return mpi_forward(visit);
}
