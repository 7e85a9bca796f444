// A field is relaxed column by column, so each access fetches a whole line of cache for one number.
// slow build: cc -O3 -g -march=native memory_bound.c -o memory_bound
// slow run: ./memory_bound
// cured build: cc -O3 -g -march=native -DCURED memory_bound.c -o memory_bound
// cured run: ./memory_bound
#include <stdio.h>
#include <stdlib.h>

enum { SIDE = 1024, STEPS = 170 };

// The inner loop should have `step` 1.
static void relax(float *restrict field, const float *restrict target, long line_step, long step)
{
    for (long line = 0; line < SIDE; line++)
        for (long k = 0; k < SIDE; k++) { // Here.
            long at = line * line_step + k * step;
            field[at] += 0.05F * (target[at] - field[at]);
        }
}

int main(void)
{
    float *field = calloc((size_t)SIDE * SIDE, sizeof *field);
    float *target = calloc((size_t)SIDE * SIDE, sizeof *target);
    for (int i = 0; i < SIDE * SIDE; i++)
        target[i] = (float)(i % 97);
    for (int step = 0; step < STEPS; step++)
#ifdef CURED
        relax(field, target, SIDE, 1);
#else
        relax(field, target, 1, SIDE);
#endif
    double sum = 0;
    for (int i = 0; i < SIDE * SIDE; i++)
        sum += field[i];
    printf("mean %.3f\n", sum / (SIDE * SIDE));
    free(field);
    free(target);
}
