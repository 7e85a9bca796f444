// A small program for other tools to measure: it recurses, inlines, leaks and has a heap peak.
#include <stdlib.h>
#include <string.h>

#define APART __attribute__((noinline))

static void *volatile kept[40];
static volatile long sink;

static inline __attribute__((always_inline)) void *inlined(size_t size)
{
    return malloc(size);
}

APART static void hold(int count, size_t size)
{
    for (int i = 0; i < count; i++)
        kept[i] = inlined(size);
}

APART static void release(int count)
{
    for (int i = 0; i < count; i++)
        free(kept[i]);
}

APART static void churn(void)
{
    for (int i = 0; i < 100; i++) {
        kept[39] = malloc(64);
        free(kept[39]);
    }
}

APART static long fibonacci(int n) // NOLINT(misc-no-recursion)
{
    return n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2);
}

APART static void shared(int count)
{
    for (int i = 0; i < count; i++)
        sink += i;
}

APART static void light(void)
{
    shared(10000);
    sink++;
}

APART static void heavy(void)
{
    shared(90000);
    sink++;
}

int main(void)
{
    kept[38] = malloc(5000);
    hold(10, 100000);
    kept[37] = calloc(1, 300000);
    release(10);
    free(kept[37]);
    churn();
    sink = fibonacci(15);
    light();
    heavy();
    return 0;
}
