// Threads that free one another's blocks while the table of blocks grows, and many short threads.
// It prints the bytes that it leaves, and those that the threads hold at once.
#include <pthread.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

enum { THREADS = 4, ROUNDS = 300000, SLOTS = 200000, SHORT_THREADS = 300, HELD_BLOCKS = 30000 };

static uint64_t *slots[SLOTS];
static pthread_barrier_t all_there;
static pthread_key_t key;

// A block holds its own size.
__attribute__((noipa)) static void swap_blocks(uint64_t random)
{
    for (int i = 0; i < ROUNDS; i++) {
        random = random * 6364136223846793005U + 1442695040888963407U;
        uint64_t bytes = 8 + (random >> 58), *block = malloc(bytes);
        *block = bytes;
        free(__atomic_exchange_n(&slots[(random >> 20) % SLOTS], block, __ATOMIC_ACQ_REL));
    }
}

__attribute__((noipa)) static void hold_together(void)
{
    void **last = NULL;
    for (int i = 0; i < HELD_BLOCKS; i++) {
        void **block = malloc(100);
        *block = last;
        last = block;
    }
    pthread_barrier_wait(&all_there);
    for (void **next; last; last = next) {
        next = *last;
        free(last);
    }
}

static void *work(void *seed)
{
    swap_blocks((uintptr_t)seed);
    pthread_barrier_wait(&all_there);
    hold_together();
    return NULL;
}

// The C library calls it in all its rounds, the last of them after the runtime saw the thread end.
__attribute__((noipa)) static void at_thread_end(void *block)
{
    free(block);
    pthread_setspecific(key, malloc(10));
}

static void *live_briefly(void *unused)
{
    pthread_setspecific(key, malloc(10));
    return unused;
}

int main(void)
{
    pthread_t threads[THREADS];
    pthread_key_create(&key, at_thread_end);
    for (int i = 0; i < SHORT_THREADS; i++) {
        pthread_create(threads, NULL, live_briefly, NULL);
        pthread_join(*threads, NULL);
    }
    pthread_barrier_init(&all_there, NULL, THREADS);
    for (uintptr_t i = 0; i < THREADS; i++)
        pthread_create(&threads[i], NULL, work, (void *)(i + 1));
    for (int i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
    uint64_t left_bytes = 0;
    for (int i = 0; i < SLOTS; i++)
        left_bytes += slots[i] ? *slots[i] : 0;
    printf("%lu %d\n", left_bytes, THREADS * HELD_BLOCKS * 100);
    return 0;
}
