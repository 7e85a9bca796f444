// Relies on a thread with the minimum stack size being able to use half of it and still call malloc.
// build: cc -O2 -g -Wall -Wextra -pthread "$SRC" -o "$OUT" -Wl,-z,now
// run: "$OUT"
#include <limits.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#include "guest.h"

static void *worker(void *arg)
{
    volatile char frame[PTHREAD_STACK_MIN / 2];
    for (size_t i = 0; i < sizeof frame; i++)
        frame[i] = (char)i;
    burn(100);
    for (size_t i = 0; i < sizeof frame; i++)
        if (frame[i] != (char)i)
            return NULL;
    return arg;
}

int main(void)
{
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    check(!pthread_attr_setstacksize(&attributes, PTHREAD_STACK_MIN),
          "the minimum stack size was refused");
    for (int i = 0; i < 4; i++) {
        pthread_t thread;
        void *result;
        check(!pthread_create(&thread, &attributes, worker, &result),
              "a thread with the minimum stack did not start");
        check(!pthread_join(thread, &result) && result == &result,
              "the thread's stack was overwritten");
    }
    puts("ok");
}
