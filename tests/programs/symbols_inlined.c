// Spends its time in a function that is inlined twice over.
#include <time.h>

static volatile double sink;

static inline __attribute__((always_inline)) double innermost(double x)
{
    for (int i = 0; i < 100000; i++)
        x = x * 0.999 + 1; // The hot line.
    return x;
}

static inline __attribute__((always_inline)) void middle(double x)
{
    sink = innermost(x);
}

// The constant argument invites a clone, such as outer.constprop.0.
static __attribute__((noinline)) void outer(int rounds)
{
    for (int i = 0; i < rounds; i++)
        middle(sink);
}

int main(void)
{
    while (clock() < CLOCKS_PER_SEC / 8)
        outer(3);
    return 0;
}
