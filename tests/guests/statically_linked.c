// Relies on running as a static executable, with no dynamic loader, and on starting an ordinary shell from there.
// build: cc -O2 -g -Wall -Wextra -pthread -static "$SRC" -o "$OUT"
// run: "$OUT"
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <time.h>

#include "guest.h"

static void *worker(void *arg)
{
    burn(400);
    return arg;
}

int main(void)
{
    pthread_t thread;
    void *result;
    check(!pthread_create(&thread, NULL, worker, &result), "pthread_create failed");
    check(!pthread_join(thread, &result) && result == &result,
          "the thread returned the wrong value");
    int status = system("exit 4");
    check(WIFEXITED(status) && WEXITSTATUS(status) == 4, "the shell returned the wrong status");
    puts("ok");
}
