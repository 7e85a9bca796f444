// More calls than a page holds, on two ranks. Each sends itself ROUNDS messages. Half way, rank 0
// waits briefly for one from rank 1, within a named region; and at the end both pause.
#include "timing.h"

#include <assay.h>
#include <mpi.h>

enum { ROUNDS = 220000, LATE_TAG = 7 };

static void chatter(int rank)
{
    for (int n = 0, in; n < ROUNDS / 2; n++)
        MPI_Sendrecv(&n, 1, MPI_INT, rank, 0, &in, 1, MPI_INT, rank, 0, MPI_COMM_WORLD,
                     MPI_STATUS_IGNORE);
}

int main(int argc, char **argv)
{
    int rank, value = 0;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    chatter(rank);
    assay_region_begin("<img src=x>");
    MPI_Barrier(MPI_COMM_WORLD);
    if (rank == 1) {
        compute_for(0.1);
        MPI_Send(&value, 1, MPI_INT, 0, LATE_TAG, MPI_COMM_WORLD);
    } else {
        MPI_Recv(&value, 1, MPI_INT, 1, LATE_TAG, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    }
    assay_region_end("<img src=x>");
    chatter(rank);
    assay_stop();
    sleep_for(0.05);
    assay_start();
    return MPI_Finalize();
}
