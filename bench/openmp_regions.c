// Prints the nanoseconds that each of OpenMP's constructs takes when there is no work in it.
#include <omp.h>
#include <stdio.h>
#include <stdlib.h>

enum { ROUNDS = 31, REPEATS = 3000 };

#define NOTHING() __asm__ volatile("")

static void regions(void)
{
    for (int i = 0; i < REPEATS; i++) {
#pragma omp parallel num_threads(2)
        NOTHING();
    }
}

static void barriers(void)
{
#pragma omp parallel num_threads(2)
    for (int i = 0; i < REPEATS; i++) {
#pragma omp barrier
    }
}

static void criticals(void)
{
    for (int i = 0; i < REPEATS; i++) {
#pragma omp critical
        NOTHING();
    }
}

static void tasks(void)
{
#pragma omp parallel num_threads(1)
    for (int i = 0; i < REPEATS; i++) {
#pragma omp task
        NOTHING();
    }
}

static int by_value(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

static void print_median(const char *name, void (*run)(void))
{
    double each_ns[ROUNDS];
    for (int round = 0; round < ROUNDS; round++) {
        double start = omp_get_wtime();
        run();
        each_ns[round] = (omp_get_wtime() - start) * 1e9 / REPEATS;
    }
    qsort(each_ns, ROUNDS, sizeof *each_ns, by_value);
    printf("%s %.1f\n", name, each_ns[ROUNDS / 2]);
}

int main(void)
{
    print_median("region", regions);
    print_median("barrier", barriers);
    print_median("critical", criticals);
    print_median("task", tasks);
}
