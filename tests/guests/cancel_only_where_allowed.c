// Relies on a pending cancellation acting at cancellation points alone, and an asynchronous one anywhere, with cleanup handlers run.
// build: cc -O2 -g -Wall -Wextra -pthread "$SRC" -o "$OUT"
// run: "$OUT"
#include <pthread.h>
#include <stdatomic.h>
#include <unistd.h>

#include "guest.h"

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static atomic_int ready, cleaned;

static void clean(void *arg)
{
    (void)arg;
    cleaned++;
}

static void *deferred(void *arg)
{
    pthread_cleanup_push(clean, NULL);
    pthread_cancel(pthread_self());
    ready = 1;
    pthread_mutex_lock(&mutex);
    pthread_mutex_unlock(&mutex);
    burn(10);
    ready = 2;
    sleep(100);
    pthread_cleanup_pop(0);
    return arg;
}

static void *asynchronous(void *arg)
{
    pthread_cleanup_push(clean, NULL);
    pthread_setcanceltype(PTHREAD_CANCEL_ASYNCHRONOUS, NULL);
    for (ready = 1; ready;)
        spin();
    pthread_cleanup_pop(0);
    return arg;
}

static void *returns_first(void *arg)
{
    pthread_cancel(pthread_self());
    ready = 1;
    return arg;
}

static void *outcome(void *(*body)(void *))
{
    pthread_t thread;
    void *result;
    ready = cleaned = 0;
    pthread_mutex_lock(&mutex);
    check(!pthread_create(&thread, NULL, body, &mutex), "pthread_create failed");
    while (!ready)
        usleep(100);
    burn(5);
    pthread_mutex_unlock(&mutex);
    if (body == asynchronous)
        pthread_cancel(thread);
    check(!pthread_join(thread, &result), "pthread_join failed");
    return result;
}

int main(void)
{
    for (int round = 0; round < 15; round++) {
        check(outcome(deferred) == PTHREAD_CANCELED && cleaned == 1,
              "a deferred cancellation was lost");
        check(ready == 2, "a thread was cancelled where there is no cancellation point");
        check(outcome(asynchronous) == PTHREAD_CANCELED && cleaned == 1,
              "an asynchronous cancellation was lost");
        check(outcome(returns_first) == &mutex, "a thread was cancelled after it returned");
    }
    puts("ok");
}
