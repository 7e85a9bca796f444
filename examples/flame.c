// A flame in a tube, cut into one piece for each rank. Only hot cells react, and reacting is dear.
//
//     mpicc -O2 -g flame.c -lm -o flame
//     assay trace mpirun -np 2 ./flame          pieces of equal length
//     assay trace mpirun -np 2 ./flame even     pieces of equal cost
#include <math.h>
#include <mpi.h>
#include <stdio.h>
#include <string.h>

enum { CELLS = 40000, FIRST_HOT = 30000, STEPS = 200, SUBSTEPS = 100 };

static double heat[CELLS + 2], next[CELLS + 2], fuel[CELLS + 2];

// The first cell of a rank's piece. Cold cells cost next to nothing.
static int first_cell(int rank, int ranks, int is_even)
{
    int skipped = is_even && rank ? FIRST_HOT : 0;
    return 1 + skipped + (int)((long)(CELLS - skipped) * rank / ranks);
}

static void exchange(int first, int end, int left, int right)
{
    MPI_Sendrecv(&heat[first], 1, MPI_DOUBLE, left, 0, &heat[end], 1, MPI_DOUBLE, right, 0,
                 MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    MPI_Sendrecv(&heat[end - 1], 1, MPI_DOUBLE, right, 1, &heat[first - 1], 1, MPI_DOUBLE, left, 1,
                 MPI_COMM_WORLD, MPI_STATUS_IGNORE);
}

static void diffuse(int first, int end)
{
    for (int i = first; i < end; i++)
        next[i] = heat[i] + 0.25 * (heat[i - 1] - 2 * heat[i] + heat[i + 1]);
    memcpy(&heat[first], &next[first], (end - first) * sizeof *heat);
}

static void chemistry(int first, int end)
{
    for (int i = first; i < end; i++)
        for (int k = 0; k < SUBSTEPS && heat[i] > 1; k++)
            fuel[i] -= 1e-4 * fuel[i] * exp(-fuel[i] / heat[i]);
}

int main(int argc, char **argv)
{
    int rank, ranks;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    int is_even = argc > 1 && strcmp(argv[1], "even") == 0;
    int first = first_cell(rank, ranks, is_even), end = first_cell(rank + 1, ranks, is_even);
    for (int i = 0; i < CELLS + 2; i++) {
        heat[i] = i > FIRST_HOT ? 2 : 0.5;
        fuel[i] = 1;
    }
    for (int step = 0; step < STEPS; step++) {
        exchange(first, end, rank ? rank - 1 : MPI_PROC_NULL,
                 rank + 1 < ranks ? rank + 1 : MPI_PROC_NULL);
        diffuse(first, end);
        chemistry(first, end);
    }
    double mine = 0, all = 0;
    for (int i = first; i < end; i++)
        mine += fuel[i];
    MPI_Reduce(&mine, &all, 1, MPI_DOUBLE, MPI_SUM, 0, MPI_COMM_WORLD);
    if (!rank)
        printf("Fuel left: %.3f\n", all);
    MPI_Finalize();
    return 0;
}
