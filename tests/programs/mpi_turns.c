// In each step one rank works and the others wait for it, for 0.4 s in all. The ranks take turns,
// so their totals are equal.
#include <mpi.h>

enum { STEPS = 1000 };

static void work(double seconds)
{
    for (double end = MPI_Wtime() + seconds; MPI_Wtime() < end;) {
    }
}

int main(int argc, char **argv)
{
    int rank, size;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    for (int step = 0; step < STEPS; step++) {
        if (step % size == rank)
            work(0.4 / STEPS);
        MPI_Barrier(MPI_COMM_WORLD);
    }
    MPI_Finalize();
    return 0;
}
