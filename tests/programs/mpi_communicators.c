// Traffic through communicators and windows whose ranks are not the world's, on three ranks.
#include "mpi_ledger.h"

static int give[16], take[16];

// The ranks in the order of the world, or in reverse.
static MPI_Comm ordered(int step)
{
    MPI_Comm comm;
    DO(0, 0, MPI_Comm_split, MPI_COMM_WORLD, 0, step * rank, &comm);
    return comm;
}

// To the next rank of the communicator, which is `step` further in the world.
static void pass_on(MPI_Comm comm, int step, int count)
{
    int own;
    MPI_Comm_rank(comm, &own);
    ledger_pair(rank, (rank + size + step) % size, 4L * count);
    DO_C(4L * count, 4L * count, MPI_Sendrecv, give, count, MPI_INT, (own + 1) % size, 0, take, 16,
         MPI_INT, MPI_ANY_SOURCE, 0, comm, MPI_STATUS_IGNORE);
}

static int free_inner(MPI_Comm outer, int key, void *inner, void *unused)
{
    (void)outer, (void)key, (void)unused;
    return MPI_Comm_free(inner); // Part of the call that frees the outer one.
}

static void reused_handles(void)
{
    int key;
    MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, free_inner, &key, NULL);
    for (int round = 0; round < 4; round++) {
        int step = round % 2 ? 1 : -1;
        MPI_Comm outer = ordered(step), inner;
        DO(0, 0, MPI_Comm_dup, outer, &inner);
        MPI_Comm_set_attr(outer, key, &inner);
        pass_on(outer, step, 1 + round);
        pass_on(inner, step, 5 + round);
        DO(0, 0, MPI_Comm_free, &outer);
    }
}

// Ranks 1 and 0, in that order, face rank 2.
static void between_groups(void)
{
    MPI_Comm half, inter;
    DO(0, 0, MPI_Comm_split, MPI_COMM_WORLD, rank / 2, -rank, &half);
    DO(0, 0, MPI_Intercomm_create, half, 0, MPI_COMM_WORLD, rank < 2 ? 2 : 1, 0, &inter);
    if (rank > 0) {
        ledger_pair(rank, 3 - rank, 44);
        DO_C(44, 44, MPI_Sendrecv_replace, take, 11, MPI_INT, 0, 0, 0, 0, inter, MPI_STATUS_IGNORE);
    }
    DO(0, 0, MPI_Comm_free, &inter);
    DO(0, 0, MPI_Comm_free, &half);
}

// `target` is the window's rank for the world's rank `peer`.
static void active_target(MPI_Win window, int target, int peer)
{
    DO(0, 0, MPI_Win_fence, 0, window);
    DO_C(0, 8, MPI_Put, give, 2, MPI_INT, target, 0, 2, MPI_INT, window);
    ledger_pair(rank, peer, 8);
    DO_C(0, 12, MPI_Accumulate, give, 3, MPI_INT, target, 2, 3, MPI_INT, MPI_SUM, window);
    ledger_pair(rank, peer, 12);
    DO_C(20, 0, MPI_Get, take, 5, MPI_INT, target, 5, 5, MPI_INT, window);
    ledger_pair(peer, rank, 20);
    DO_C(0, 0, MPI_Put, give, 2, MPI_INT, MPI_PROC_NULL, 0, 2, MPI_INT, window);
    DO(0, 0, MPI_Win_fence, MPI_MODE_NOSUCCEED, window);
}

static void passive_target(MPI_Win window, int target, int peer)
{
    MPI_Request requests[3];
    DO(0, 0, MPI_Win_lock, MPI_LOCK_SHARED, target, 0, window);
    DO_C(0, 8, MPI_Rput, give, 2, MPI_INT, target, 0, 2, MPI_INT, window, &requests[0]);
    ledger_pair(rank, peer, 8);
    DO_C(12, 0, MPI_Rget, take, 3, MPI_INT, target, 2, 3, MPI_INT, window, &requests[1]);
    ledger_pair(peer, rank, 12);
    DO_C(8, 8, MPI_Rget_accumulate, give, 2, MPI_INT, take + 3, 2, MPI_INT, target, 5, 2, MPI_INT,
         MPI_SUM, window, &requests[2]);
    ledger_pair(rank, peer, 8);
    ledger_pair(peer, rank, 8);
    DO(0, 0, MPI_Waitall, 3, requests, MPI_STATUSES_IGNORE);
    DO(0, 0, MPI_Win_flush, target, window);
    DO_C(8, 0, MPI_Get_accumulate, NULL, 0, MPI_INT, take, 2, MPI_INT, target, 7, 2, MPI_INT,
         MPI_NO_OP, window);
    ledger_pair(peer, rank, 8);
    DO(4, 4, MPI_Fetch_and_op, give, take + 2, MPI_INT, target, 9, MPI_SUM, window);
    ledger_pair(rank, peer, 4);
    ledger_pair(peer, rank, 4);
    DO(4, 8, MPI_Compare_and_swap, give, give + 1, take + 3, MPI_INT, target, 10, window);
    ledger_pair(rank, peer, 8);
    ledger_pair(peer, rank, 4);
    DO(0, 0, MPI_Win_unlock, target, window);
}

// The window outlives its communicator.
static void one_sided(int step)
{
    MPI_Comm comm = ordered(step);
    MPI_Win window;
    int own, *memory;
    MPI_Comm_rank(comm, &own);
    DO_C(0, 0, MPI_Win_allocate, 64, 4, MPI_INFO_NULL, comm, &memory, &window);
    DO(0, 0, MPI_Comm_free, &comm);
    active_target(window, (own + 1) % size, (rank + size + step) % size);
    passive_target(window, (own + 1) % size, (rank + size + step) % size);
    DO(0, 0, MPI_Win_free, &window);
}

int main(void)
{
    ledger_start();
    CHECK(size == 3);
    reused_handles();
    between_groups();
    one_sided(-1);
    one_sided(1);
    return ledger_finish();
}
