// Rank 1 gives up, after a call that must still be in the profile.
#include <mpi.h>
#include <stddef.h>

int main(void)
{
    int rank;
    MPI_Init(NULL, NULL);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Barrier(MPI_COMM_WORLD);
    if (rank == 1)
        MPI_Abort(MPI_COMM_WORLD, 7);
    return MPI_Finalize();
}
