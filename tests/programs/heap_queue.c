// 1.5 GB pass from one thread to another through a queue that always holds about 10 MB.
#include <pthread.h>
#include <stdlib.h>
#include <unistd.h>

enum { BLOCK_BYTES = 10000, LEAST_QUEUED = 950, MOST_QUEUED = 1000, BLOCKS = 150000 };

static void *queue[MOST_QUEUED];
static long made, used;

static void *produce(void *unused)
{
    for (long i = 0; i < BLOCKS; i++) {
        while (i - __atomic_load_n(&used, __ATOMIC_ACQUIRE) == MOST_QUEUED)
            usleep(10);
        queue[i % MOST_QUEUED] = malloc(BLOCK_BYTES);
        __atomic_store_n(&made, i + 1, __ATOMIC_RELEASE);
    }
    return unused;
}

int main(void)
{
    pthread_t producer;
    pthread_create(&producer, NULL, produce, NULL);
    for (long i = 0; i < BLOCKS - LEAST_QUEUED; i++) {
        while (__atomic_load_n(&made, __ATOMIC_ACQUIRE) - i <= LEAST_QUEUED)
            usleep(10);
        free(queue[i % MOST_QUEUED]);
        __atomic_store_n(&used, i + 1, __ATOMIC_RELEASE);
    }
    return pthread_join(producer, NULL);
}
