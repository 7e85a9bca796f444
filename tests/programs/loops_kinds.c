// Loops of known kinds. Each function that is named runs for the given CPU time: loops_kinds
// SECONDS NAME...
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#define KERNEL __attribute__((noinline)) static void

enum { SMALL = 1024, SIDE = 2896, LARGE = SIDE * SIDE };

static double *a, *b, *c, result;
static unsigned *links;
static volatile int small = SMALL, side = SIDE, large = LARGE;

KERNEL triad(double *x, const double *y, const double *z, int n)
{
    for (int i = 0; i < n; i++) // triad
        x[i] = y[i] + 3 * z[i];
}

KERNEL columns(double *x, const double *y, int n)
{
    for (int j = 0; j < n / 8; j++)
        for (int i = 0; i < n; i++) // columns
            x[i * n + 8 * j] += y[i * n + 8 * j];
}

KERNEL gather(const double *x, const unsigned *index, int n)
{
    double sum = 0;
    for (int i = 0; i < n; i++) // gather
        sum += x[index[i]];
    result += sum;
}

KERNEL chase(const unsigned *next, int n)
{
    static unsigned start;
    unsigned at = start;
    for (int i = 0; i < n; i++) // chase
        at = next[at];
    start = at;
}

KERNEL reduction(const double *x, const double *y, int n)
{
    double sum = 0;
    for (int i = 0; i < n; i++) // reduction
        sum += x[i] * y[i];
    result += sum;
}

KERNEL polynomial(double *x, const double *y, int n)
{
    for (int i = 0; i < n; i++) // polynomial
        x[i] = ((((y[i] + 2) * y[i] + 3) * y[i] + 4) * y[i] + 5) / (y[i] + 6);
}

KERNEL exponential(double *x, const double *y, int n)
{
    for (int i = 0; i < n; i++) // exponential
        x[i] = exp(-y[i]);
}

KERNEL recurrence(int n)
{
    double x = result;
    for (int i = 0; i < n; i++) // recurrence
        x = x * 0.999999 + 0.5;
    result = x;
}

KERNEL sweep(double *x, double *y, int n)
{
    for (int i = 1; i < n; i++) { // sweep
        x[i] = 0.5 * x[i - 1] + y[i];
        y[i] = 1;
    }
}

KERNEL random_walk(int n)
{
    unsigned long state = 1;
    double sum = 0;
    for (int i = 0; i < n; i++) { // random_walk
        state = state * 6364136223846793005 + 1;
        sum += (double)(state >> 40) * 1e-9;
    }
    result += sum;
}

KERNEL subnormal(double *x, const double *y, double divisor, int n)
{
    for (int i = 0; i < n; i++) // subnormal
        x[i] = y[i] / divisor;
}

static void run(const char *name)
{
#define CASE(function, ...)           \
    if (strcmp(name, #function) == 0) \
    function(__VA_ARGS__)
    CASE(triad, a, b, c, large);
    CASE(columns, a, b, side);
    CASE(gather, b, links, large / 8);
    CASE(chase, links, 20 * small);
    for (int pass = 0; pass < 200; pass++) {
        CASE(reduction, b, c, small);
        CASE(polynomial, a, b, small);
        CASE(exponential, a, b, small);
        CASE(recurrence, small);
        CASE(sweep, a, c, small);
        CASE(random_walk, small);
        CASE(subnormal, a, b + SMALL, side, small);
    }
}

int main(int count, char **words)
{
    size_t n = getenv("ONLY_SMALL") ? 2 * SMALL : LARGE;
    a = malloc(n * sizeof *a);
    b = malloc(n * sizeof *b);
    c = malloc(n * sizeof *c);
    links = malloc(n * sizeof *links);
    for (size_t i = 0; i < n; i++) {
        a[i] = c[i] = 1;
        b[i] = i / SMALL == 1 ? 1e-310 : 0.5;
        links[i] = (i * 1664525 + 1013904223) % (1 << 23) % n;
    }
    for (int word = 2; word < count; word++) {
        clock_t end = clock() + (clock_t)(strtod(words[1], NULL) * CLOCKS_PER_SEC);
        while (clock() < end)
            run(words[word]);
    }
    printf("%g\n", result + a[1]);
}
