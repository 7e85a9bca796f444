// Relies on a thread cancelled inside any blocking call unwinding through it and running its destructors.
// build: c++ -std=c++17 -O2 -g -Wall -Wextra -pthread "$SRC" -o "$OUT"
// run: "$OUT"
#include <atomic>
#include <poll.h>
#include <pthread.h>
#include <semaphore.h>
#include <sys/select.h>
#include <unistd.h>

#include "guest.h"

static int ends[2];
static char byte;
static FILE *stream;
static sem_t never;
static pthread_t main_thread;
static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t condition = PTHREAD_COND_INITIALIZER;
static std::atomic<int> alive;

struct Guard {
    Guard()
    {
        pthread_mutex_lock(&mutex);
        alive++;
    }
    ~Guard()
    {
        spin();
        alive--;
        pthread_mutex_unlock(&mutex);
    }
};

static long (*const blocking_calls[])() = {
    []() -> long { return read(ends[0], &byte, 1); },
    []() -> long { return fgetc(stream); },
    []() -> long { return sleep(100); },
    []() -> long { return usleep(900000); },
    []() -> long { return poll(nullptr, 0, -1); },
    []() -> long { return select(0, nullptr, nullptr, nullptr, nullptr); },
    []() -> long { return sem_wait(&never); },
    []() -> long { return pthread_cond_wait(&condition, &mutex); },
    []() -> long { return pthread_join(main_thread, nullptr); },
};

static void *worker(void *call)
{
    Guard guard;
    for (;;)
        reinterpret_cast<long (*)()>(call)();
}

int main()
{
    main_thread = pthread_self();
    check(!pipe(ends) && !sem_init(&never, 0, 0), "setup failed");
    stream = fdopen(ends[0], "r");
    for (int round = 0; round < 5; round++) {
        for (auto call : blocking_calls) {
            pthread_t thread;
            void *result;
            check(!pthread_create(&thread, nullptr, worker, reinterpret_cast<void *>(call)),
                  "pthread_create failed");
            while (!alive)
                usleep(100);
            burn(8);
            check(!pthread_cancel(thread) && !pthread_join(thread, &result), "cancelling failed");
            check(result == PTHREAD_CANCELED, "the thread did not end as cancelled");
            check(alive == 0, "a destructor was skipped");
        }
    }
    check(write(ends[1], "x", 1) == 1 && fgetc(stream) == 'x', "the stream was left unusable");
    puts("ok");
}
