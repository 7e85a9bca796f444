// Relies on a child of a threaded program freeing and growing the blocks of threads that it lacks, and starting its own.
// build: cc -O2 -g -Wall -Wextra -pthread -fno-builtin "$SRC" -o "$OUT"
// run: "$OUT"
#include <pthread.h>
#include <stdatomic.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "guest.h"

enum { THREADS = 3, SLOTS = 4096, CHILDREN = 12, PAGE = 4096 };
static _Atomic(void *) slots[SLOTS];
static atomic_int stop;

// The threads free each other's blocks, so a fork can catch them in any state.
static void *sweep(void *arg)
{
    for (size_t i = 0; i < SLOTS; i++) {
        void *block = atomic_exchange(&slots[i], malloc(1 + i % 300));
        free(i % 2 ? block : realloc(block, 500));
        if (i % 64 == 0)
            munmap(mmap(NULL, PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0),
                   PAGE);
    }
    return arg;
}

static void *sweep_until_stopped(void *arg)
{
    while (!stop)
        sweep(arg);
    return arg;
}

static void fork_and_sweep(int generations)
{
    int status;
    pthread_t thread;
    if (fork() == 0) {
        check(!pthread_create(&thread, NULL, sweep, NULL), "a child got no thread");
        sweep(NULL);
        if (generations > 1)
            fork_and_sweep(generations - 1);
        exit(pthread_join(thread, NULL));
    }
    check(wait(&status) > 0 && status == 0, "a child failed");
}

int main(void)
{
    pthread_t threads[THREADS];
    burn(40);
    for (int i = 0; i < THREADS; i++)
        check(!pthread_create(&threads[i], NULL, sweep_until_stopped, NULL), "no thread");
    for (int i = 0; i < CHILDREN; i++)
        fork_and_sweep(1 + i % 2);
    stop = 1;
    for (int i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
    puts("ok");
}
