// Every rank does the same work between barriers, so any imbalance is the machine's.
#include "timing.h"

#include <mpi.h>

int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    for (int round = 0; round < 5; round++) {
        compute_for(0.1);
        MPI_Barrier(MPI_COMM_WORLD);
    }
    MPI_Finalize();
    return 0;
}
