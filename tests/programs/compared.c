// Fixed work in five functions, for `assay diff` and `assay scaling`.
//
//     compared ROUNDS A B C D E [SERIAL [FIRST_RANK_ONLY [MEBIBYTES]]]
//
// A to E are millions of steps, which ranks and OpenMP threads share. SERIAL's are not shared.
// In each round, each rank sends MEBIBYTES to each other.
#include <stdlib.h>
#ifdef WITH_MPI
#include <mpi.h>
#endif

static volatile double sink;

#define WORK(name, factor)                                 \
    __attribute__((noinline)) static void name(long steps) \
    {                                                      \
        double x = 1;                                      \
        for (long i = 0; i < steps; i++)                   \
            x = x * (factor) + 1;                          \
        sink = x;                                          \
    }

WORK(alpha, 0.1)
WORK(beta, 0.2)
WORK(gamma_, 0.3)
WORK(delta, 0.4)
WORK(epsilon, 0.6)
WORK(serial_part, 0.7)

static void meet(int ranks, int bytes)
{
#ifdef WITH_MPI
    static char *buffers;
    buffers = buffers ? buffers : calloc(2 * (size_t)ranks, bytes + 1);
    if (bytes)
        MPI_Alltoall(buffers, bytes, MPI_BYTE, buffers + (size_t)ranks * bytes, bytes, MPI_BYTE,
                     MPI_COMM_WORLD);
    MPI_Barrier(MPI_COMM_WORLD);
#else
    (void)ranks, (void)bytes;
#endif
}

int main(int argc, char **argv)
{
    double words[9] = {0};
    for (int i = 1; i < argc && i <= 9; i++)
        words[i - 1] = strtod(argv[i], NULL);
    int rank = 0, ranks = 1;
#ifdef WITH_MPI
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
#endif
    double steps = 1e6 / words[0], part = steps / ranks / 4;
    for (int round = 0; round < words[0]; round++) {
#pragma omp parallel for
        for (int quarter = 0; quarter < 4; quarter++) {
            alpha((long)(words[1] * part));
            beta((long)(words[2] * part));
            gamma_((long)(words[3] * part));
            delta((long)(words[4] * part));
            epsilon((long)(words[5] * part));
        }
        if (rank == 0 || words[7] == 0)
            serial_part((long)(words[6] * steps));
        meet(ranks, (int)(words[8] * (1 << 20)));
    }
#ifdef WITH_MPI
    MPI_Finalize();
#endif
    return 0;
}
