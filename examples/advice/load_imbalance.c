// Each rank gets as many rows of a triangular sum as any other, but the later rows are far longer.
// slow build: mpicc -O2 -g load_imbalance.c -o load_imbalance -lm
// slow run: mpirun -n 2 ./load_imbalance
// cured build: mpicc -O2 -g -DCURED load_imbalance.c -o load_imbalance -lm
// cured run: mpirun -n 2 ./load_imbalance
#include <math.h>
#include <mpi.h>
#include <stdio.h>

enum { LEVELS = 3000, STEPS = 20 };

// Follows a cascade down from a level through each one below it.
static double cascade(int level, double yield)
{
    for (int below = 0; below < level; below++)
        yield = yield / (1 + 1e-3 * yield) + 4e-3; // Here.
    return yield;
}

static double sum_own_levels(int rank, int size, double source)
{
#ifdef CURED
    int first = rank, end = LEVELS, stride = size;
#else
    int first = rank * LEVELS / size, end = (rank + 1) * LEVELS / size, stride = 1;
#endif
    double sum = 0;
    for (int level = first; level < end; level += stride)
        sum += cascade(level, source);
    return sum;
}

int main(int argc, char **argv)
{
    int rank, size;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    double source = 1;
    for (int step = 0; step < STEPS; step++) {
        double own = sum_own_levels(rank, size, source), total;
        MPI_Allreduce(&own, &total, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
        source = log(total / LEVELS);
    }
    if (rank == 0)
        printf("source %.6f\n", source);
    MPI_Finalize();
    return 0;
}
