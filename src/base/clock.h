// Time in nanoseconds.
#pragma once

#include <stdint.h>
#include <time.h>

#define MILLISECOND_NS UINT64_C(1000000)
#define SECOND_NS UINT64_C(1000000000)

static inline uint64_t timespec_ns(struct timespec time)
{
    return time.tv_sec * SECOND_NS + time.tv_nsec;
}

static inline uint64_t clock_ns(clockid_t clock)
{
    struct timespec now = {0};
    clock_gettime(clock, &now);
    return timespec_ns(now);
}

static inline void sleep_ns(uint64_t duration_ns)
{
    nanosleep(&(struct timespec){duration_ns / SECOND_NS, duration_ns % SECOND_NS}, NULL);
}
