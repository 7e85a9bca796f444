// Open MPI binds the rank to one core, so both of its OpenMP threads take turns there.
//
// slow build: mpicc -O2 -g -fopenmp oversubscription.c -o oversubscription -lm
// slow run: env OMP_NUM_THREADS=2 mpirun -n 1 --bind-to core ./oversubscription
// cured build: mpicc -O2 -g -fopenmp oversubscription.c -o oversubscription -lm
// cured run: env OMP_NUM_THREADS=2 mpirun -n 1 --bind-to none ./oversubscription
#include <math.h>
#include <mpi.h>
#include <stdio.h>

enum { PENDULUMS = 2000, ROUNDS = 4, STEPS = 5000 };

static double angle[PENDULUMS], speed[PENDULUMS];

static void swing(int i)
{
    double at = angle[i], rate = speed[i];
    for (int step = 0; step < STEPS; step++) {
        rate -= 1e-3 * sin(at);
        at += 1e-3 * rate;
    }
    angle[i] = at;
    speed[i] = rate;
}

int main(int argc, char **argv)
{
    int provided, rank;
    MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &provided);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    for (int i = 0; i < PENDULUMS; i++)
        angle[i] = 0.1 + 0.001 * ((i + rank) % 100);

    double energy = 0;
    for (int round = 0; round < ROUNDS; round++) {
#pragma omp parallel for schedule(dynamic, 10)
        for (int i = 0; i < PENDULUMS; i++)
            swing(i);
        energy = 0;
        for (int i = 0; i < PENDULUMS; i++)
            energy += speed[i] * speed[i] / 2 + 1 - cos(angle[i]);
        MPI_Allreduce(MPI_IN_PLACE, &energy, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
    }
    if (rank == 0)
        printf("energy %.6f\n", energy);
    MPI_Finalize();
}
