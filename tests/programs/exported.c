// Each rank sends 20 messages to the next, and does a few of the rarer things that a trace shows.
#include <mpi.h>

int main(int argc, char **argv)
{
    int rank, size, in = 0, provided;
    MPI_Request request;
    MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &provided);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    for (int step = 0; step < 20; step++) {
        MPI_Irecv(&in, 1, MPI_INT, MPI_ANY_SOURCE, step, MPI_COMM_WORLD, &request);
        MPI_Send(&rank, 1, MPI_INT, (rank + 1) % size, step, MPI_COMM_WORLD);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
        MPI_Bcast(&in, 1, MPI_INT, step % size, MPI_COMM_WORLD);
    }
    MPI_Irecv(&in, 1, MPI_INT, 0, 99, MPI_COMM_WORLD, &request);
    MPI_Cancel(&request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    MPI_Ibarrier(MPI_COMM_WORLD, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
#pragma omp parallel num_threads(2)
    for (volatile int n = 0; n < 3000000; n++)
        continue;
    return MPI_Finalize();
}
