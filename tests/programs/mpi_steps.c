// Two ranks make STEPS steps, in each of which rank 0 waits for rank 1's work, and then do ENDING:
// "finish"; "mix", a call of each kind; or "deadlock", after which only a kill ends them.
// usage: mpi_steps STEPS ENDING
#include "timing.h"

#include <assay.h>
#include <fcntl.h>
#include <mpi.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

enum { STEP_TAG = 1, WILD_TAG, NEVER_TAG, POLLS = 100 };

static int rank, value;

// The time is so short that a clock's drift soon amounts to a good part of it.
static void step(void)
{
    if (rank == 1) {
        MPI_Recv(&value, 1, MPI_INT, 0, STEP_TAG, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        for (double until = wall_seconds() + 50e-6; wall_seconds() < until;) {
        }
    }
    MPI_Send(&value, 1, MPI_INT, !rank, STEP_TAG, MPI_COMM_WORLD);
    if (rank == 0)
        MPI_Recv(&value, 1, MPI_INT, 1, STEP_TAG, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
}

static void mix(void)
{
    int found, never, received;
    MPI_Request wild, cancelled;
    MPI_Irecv(&received, 1, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG, MPI_COMM_WORLD, &wild);
    MPI_Irecv(&never, 1, MPI_INT, !rank, NEVER_TAG, MPI_COMM_WORLD, &cancelled);
    for (int n = 0; n < POLLS; n++)
        MPI_Test(&cancelled, &found, MPI_STATUS_IGNORE);
    MPI_Send(&value, 1, MPI_INT, !rank, WILD_TAG, MPI_COMM_WORLD);
    MPI_Wait(&wild, MPI_STATUS_IGNORE);
    MPI_Cancel(&cancelled);
    MPI_Wait(&cancelled, MPI_STATUS_IGNORE);
    assay_region_begin("work");
    compute_for(0.05);
    assay_region_end("work");
    assay_stop();
    sleep_for(0.02);
    assay_start();
    require(write(open("written", O_WRONLY | O_CREAT, 0666), "four", 4) == 4);
    MPI_Barrier(MPI_COMM_WORLD);
}

static void deadlock(void)
{
    MPI_Barrier(MPI_COMM_WORLD);
    if (rank == 0)
        require(write(STDOUT_FILENO, "ready\n", 6) == 6);
    MPI_Recv(&value, 1, MPI_INT, !rank, NEVER_TAG, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
}

int main(int argc, char **argv)
{
    require(argc == 3);
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    for (long steps = strtol(argv[1], NULL, 10); steps > 0; steps--)
        step();
    if (strcmp(argv[2], "mix") == 0)
        mix();
    if (strcmp(argv[2], "deadlock") == 0)
        deadlock();
    MPI_Finalize();
    return 0;
}
