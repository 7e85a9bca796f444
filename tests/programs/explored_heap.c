// For the viewer's tests: a heap that grows to a peak and shrinks, brief blocks, and one leak.
#include "timing.h"

#include <string.h>

#define KEPT __attribute__((noinline)) static

enum { STEPS = 8, MIB = 1 << 20 };

static void *volatile blocks[STEPS], *volatile passing;

KEPT void grow(int step)
{
    blocks[step] = malloc(MIB);
    memset(blocks[step], 1, MIB);
}

KEPT void churn(void)
{
    for (int i = 0; i < 1000; i++) {
        passing = malloc(64); // </script><img src=x onerror=alert(2)><!--
        free(passing);
    }
}

KEPT void lose(void)
{
    passing = malloc(MIB / 4);
    passing = NULL;
}

int main(void)
{
    lose();
    for (int step = 0; step < STEPS; step++) {
        grow(step);
        churn();
        sleep_for(0.03);
    }
    for (int step = 0; step < STEPS; step++) {
        free(blocks[step]);
        sleep_for(0.01);
    }
}
