// For test programs that time themselves.
#pragma once

#include <stdlib.h>
#include <time.h>

static inline double seconds_on(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return (double)now.tv_sec + (double)now.tv_nsec * 1e-9;
}

static inline double wall_seconds(void)
{
    return seconds_on(CLOCK_MONOTONIC);
}

// Uses this much of the thread's CPU time, nearly all of it in the caller's own code. It seldom
// reads the CPU clock: on a busy machine that ends the thread's turn between ticks, and so between
// samples.
__attribute__((always_inline)) static inline void compute_for(double seconds)
{
    double end = seconds_on(CLOCK_THREAD_CPUTIME_ID) + seconds;
    while (seconds > 0) {
        for (double until = wall_seconds() + seconds; wall_seconds() < until;)
            for (volatile int i = 0; i < 20000; i++) {
            }
        seconds = end - seconds_on(CLOCK_THREAD_CPUTIME_ID);
    }
}

static inline void sleep_for(double seconds)
{
    long ns = (long)(seconds * 1e9);
    nanosleep(&(struct timespec){ns / 1000000000, ns % 1000000000}, NULL);
}

static inline void require(int good)
{
    if (!good)
        abort();
}
