// Rank 1 gives up without ever using a communicator, while rank 0 waits for it.
#include <mpi.h>
#include <unistd.h>

int main(void)
{
    int rank;
    MPI_Init(NULL, NULL);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    if (rank == 1) {
        usleep(300000);
        _exit(3);
    }
    MPI_Barrier(MPI_COMM_WORLD);
    return MPI_Finalize();
}
