// Each row of the triangle is longer than the last, so a static schedule overloads the last thread.
//
// slow build: cc -O2 -g -fopenmp openmp_imbalance.c -o openmp_imbalance
// slow run: env OMP_NUM_THREADS=2 ./openmp_imbalance
// cured build: cc -O2 -g -fopenmp -DCURED openmp_imbalance.c -o openmp_imbalance
// cured run: env OMP_NUM_THREADS=2 ./openmp_imbalance
#include <stdint.h>
#include <stdio.h>

enum { GEARS = 7500 };

static uint32_t greatest_common_divisor(uint32_t a, uint32_t b)
{
    while (b) {
        uint32_t rest = a % b;
        a = b;
        b = rest;
    }
    return a;
}

// Two gears wear evenly if their numbers of teeth have no common divisor.
int main(void)
{
    long pairs = 0;
#ifdef CURED
#pragma omp parallel for reduction(+ : pairs) schedule(dynamic, 8)
#else
#pragma omp parallel for reduction(+ : pairs) schedule(static) // Here.
#endif
    for (uint32_t large = 2; large <= GEARS; large++)
        for (uint32_t small = 1; small < large; small++)
            pairs += greatest_common_divisor(large, small) == 1;
    printf("%ld pairs wear evenly\n", pairs);
}
