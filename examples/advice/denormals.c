// Tracers decay until they are subnormal, where rounding keeps them, and each step is then slow.
// How slow depends on the CPU.
//
// slow build: cc -O3 -g -march=native denormals.c -o denormals
// slow run: ./denormals
// cured build: cc -O3 -g -march=native -DCURED denormals.c -o denormals
// cured run: ./denormals
#include <pmmintrin.h>
#include <stdio.h>

enum { CELLS = 2048, STEPS = 800000 };

static float tracer[CELLS], rate[CELLS];

// One step of the implicit Euler method.
static void decay(float dt)
{
    for (int i = 0; i < CELLS; i++)
        tracer[i] /= 1 + dt * rate[i]; // Here.
}

int main(void)
{
#ifdef CURED
    _MM_SET_FLUSH_ZERO_MODE(_MM_FLUSH_ZERO_ON);
    _MM_SET_DENORMALS_ZERO_MODE(_MM_DENORMALS_ZERO_ON);
#endif
    for (int i = 0; i < CELLS; i++) {
        tracer[i] = 1;
        rate[i] = (float)(1 + i % 7);
    }
    double exposure = 0;
    for (int step = 0; step < STEPS; step++) {
        decay(0.01F);
        exposure += tracer[step % CELLS];
    }
    printf("exposure %.4f\n", exposure);
}
