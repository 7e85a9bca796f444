// Starts a thread for each argument, which binds itself to that CPU and computes for a while.
#define _GNU_SOURCE
#include "timing.h"

#include <pthread.h>
#include <sched.h>

enum { MOST_THREADS = 8 };

static pthread_barrier_t all_bound;

static void *work(void *argument)
{
    cpu_set_t cpus;
    CPU_ZERO(&cpus);
    CPU_SET(strtol(argument, NULL, 10), &cpus);
    require(sched_setaffinity(0, sizeof cpus, &cpus) == 0);
    pthread_barrier_wait(&all_bound);
    compute_for(0.06);
    return NULL;
}

int main(int argc, char **argv)
{
    pthread_t threads[MOST_THREADS];
    int count = argc - 1;
    require(count <= MOST_THREADS && pthread_barrier_init(&all_bound, NULL, count) == 0);
    for (int i = 0; i < count; i++)
        require(pthread_create(&threads[i], NULL, work, argv[i + 1]) == 0);
    for (int i = 0; i < count; i++)
        pthread_join(threads[i], NULL);
}
