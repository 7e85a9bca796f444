// For the viewer's tests, on two ranks. Both compute, rank 0 for twice as long, so that rank 1
// waits; they exchange messages; and at the end each writes a file. The tests put markup in a name.
#include "timing.h"

#include <fcntl.h>
#include <mpi.h>
#include <stdio.h>
#include <unistd.h>

#define KEPT __attribute__((noinline)) static
#define NO_TAIL_CALL() __asm__ volatile("")

enum { STEPS = 4, CELLS = 4096 };

static double cells[CELLS], received[CELLS];

KEPT void marked_up(void)
{
    compute_for(0.02); // </script><img src=x onerror=alert(2)><!--
}

KEPT void relax(double seconds)
{
    for (double until = wall_seconds() + seconds; wall_seconds() < until;)
        for (int sweep = 0; sweep < 50; sweep++)
            for (int i = 1; i < CELLS; i++)
                cells[i] = 0.5 * (cells[i - 1] + cells[i]) + 1;
}

KEPT void exchange(int rank)
{
    MPI_Allreduce(cells, received, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
    MPI_Sendrecv(cells, CELLS / (1 + rank), MPI_DOUBLE, 1 - rank, 0, received, CELLS, MPI_DOUBLE,
                 1 - rank, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    NO_TAIL_CALL();
}

KEPT void save(int rank)
{
    int file = open(rank ? "saved.1" : "saved.0", O_WRONLY | O_CREAT, 0600);
    for (double until = wall_seconds() + 0.2; wall_seconds() < until;)
        require(pwrite(file, cells, sizeof cells, 0) == sizeof cells);
    close(file);
    NO_TAIL_CALL();
}

int main(int argc, char **argv)
{
    int rank;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    for (int step = 0; step < STEPS; step++) {
        marked_up();
        relax(rank == 0 ? 0.2 : 0.1);
        exchange(rank);
    }
    save(rank);
    return MPI_Finalize();
}
