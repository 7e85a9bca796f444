// The ranks add up a histogram with one MPI_Allreduce for each bin, where one would do for all.
//
// slow build: mpicc -O2 -g small_messages.c -o small_messages
// slow run: mpirun -n 2 ./small_messages
// cured build: mpicc -O2 -g -DCURED small_messages.c -o small_messages
// cured run: mpirun -n 2 ./small_messages
#include <mpi.h>
#include <stdint.h>
#include <stdio.h>

enum { BINS = 8192, PARTICLES = 500000, STEPS = 70 };

static void count_energies(uint64_t *seed, long *own)
{
    for (int particle = 0; particle < PARTICLES; particle++) {
        *seed = *seed * 6364136223846793005U + 1442695040888963407U;
        own[(*seed >> 33) % BINS]++;
    }
}

static void add_over_ranks(const long *own, long *all)
{
#ifdef CURED
    MPI_Allreduce(own, all, BINS, MPI_LONG, MPI_SUM, MPI_COMM_WORLD);
#else
    for (int bin = 0; bin < BINS; bin++)
        MPI_Allreduce(&own[bin], &all[bin], 1, MPI_LONG, MPI_SUM, MPI_COMM_WORLD); // Here.
#endif
}

int main(int argc, char **argv)
{
    static long own[BINS], all[BINS];
    int rank;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    uint64_t seed = rank + 1;
    long highest = 0;
    for (int step = 0; step < STEPS; step++) {
        count_energies(&seed, own);
        add_over_ranks(own, all);
        for (int bin = 0; bin < BINS; bin++)
            highest = all[bin] > highest ? all[bin] : highest;
    }
    if (rank == 0)
        printf("the fullest bin has %ld\n", highest);
    MPI_Finalize();
    return 0;
}
