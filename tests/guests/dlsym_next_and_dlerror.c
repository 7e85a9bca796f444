// Relies on RTLD_NEXT being relative to the calling library, and on a dlerror message waiting until it is read.
// build: cc -O2 -g -Wall -Wextra -pthread -DLIBRARY -shared -fPIC "$SRC" -o "$OUT.so" -ldl && cc -O2 -g -Wall -Wextra -pthread "$SRC" "$OUT.so" -o "$OUT" -ldl
// run: "$OUT"
#define _GNU_SOURCE
#include <dlfcn.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "guest.h"

int wrapper_calls(void);

#ifdef LIBRARY
static int calls;
int wrapper_calls(void)
{
    return calls;
}
pid_t getpgrp(void)
{
    Dl_info mine, theirs;
    void *next = dlsym(RTLD_NEXT, "getpgrp");
    if (!next || !dladdr(next, &theirs) || !dladdr(&calls, &mine) ||
        mine.dli_fbase == theirs.dli_fbase)
        return -1;
    calls++;
    return ((pid_t(*)(void))next)();
}
#else
static void *idle(void *arg)
{
    return arg;
}

int main(void)
{
    check(dlerror() == NULL, "a loader error was pending at program start");
    for (int round = 1; round <= 20; round++) {
        pthread_t thread;
        check(getpgrp() == getpgid(0) && wrapper_calls() == round,
              "RTLD_NEXT found the wrong definition");
        check(dlsym(RTLD_DEFAULT, "a_missing_symbol") == NULL, "a missing symbol was found");
        burn(20);
        check(!pthread_create(&thread, NULL, idle, NULL) && !pthread_join(thread, NULL),
              "a thread failed");
        usleep(100);
        const char *message = dlerror();
        check(message && strstr(message, "a_missing_symbol"), "the dlerror message was lost");
    }
    puts("ok");
}
#endif
