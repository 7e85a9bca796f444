// Rank 1 works three times as long as rank 0, after a set-up that is left out, where it is the
// other way round. With an argument, only rank 0 leaves that out. Prints as regions.c does.
#include "timing.h"

#include <assay.h>
#include <mpi.h>
#include <stdio.h>

int main(int argc, char **argv)
{
    int rank = 0;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Barrier(MPI_COMM_WORLD);
    if (argc == 1 || rank == 0)
        assay_stop();
    sleep_for(rank == 0 ? 0.3 : 0);
    MPI_Bcast(&(int){0}, 1, MPI_INT, 0, MPI_COMM_WORLD);
    assay_start();
    double start = wall_seconds();
    assay_region_begin("work");
    sleep_for(rank == 0 ? 0.1 : 0.3);
    assay_region_end("work");
    printf("work on %d %.6f\n", rank, wall_seconds() - start);
    MPI_Barrier(MPI_COMM_WORLD);
    MPI_Finalize();
    return 0;
}
