// Polls in vain from two places, and then makes as many barriers as its argument says.
#include <mpi.h>
#include <stdlib.h>

enum { ROUNDS = 50000 };

int main(int argc, char **argv)
{
    int found;
    MPI_Init(&argc, &argv);
    for (int i = 0; i < ROUNDS; i++) {
        MPI_Iprobe(0, 1, MPI_COMM_WORLD, &found, MPI_STATUS_IGNORE);
        MPI_Iprobe(0, 2, MPI_COMM_WORLD, &found, MPI_STATUS_IGNORE);
    }
    for (long i = strtol(argv[1], NULL, 10); i > 0; i--)
        MPI_Barrier(MPI_COMM_SELF);
    MPI_Finalize();
}
