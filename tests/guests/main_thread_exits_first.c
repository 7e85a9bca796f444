// Relies on the process living on after its main thread calls pthread_exit, and ending normally with its last thread.
// build: cc -O2 -g -Wall -Wextra -pthread "$SRC" -o "$OUT" -ldl
// run: "$OUT"
#include <dlfcn.h>
#include <pthread.h>
#include <stdatomic.h>

#include "guest.h"

static pthread_t main_thread;
static pthread_key_t key;
static atomic_int destroyed;

static void destroy(void *value)
{
    FILE *file = fopen("/dev/null", "w");
    burn(20);
    check(file && fputs("x", file) >= 0 && !fclose(file), "I/O failed in a key's destructor");
    // Setting the key again asks for another round, after every other library's destructors.
    if ((size_t)value > 1)
        pthread_setspecific(key, (char *)value - 1);
    destroyed++;
}

static void *last(void *arg)
{
    void *library = dlopen("libm.so.6", RTLD_NOW);
    check(library != NULL, "dlopen failed without a main thread");
    burn(150);
    dlclose(library);
    pthread_setspecific(key, (void *)4);
    return arg;
}

static void *second(void *arg)
{
    pthread_t thread;
    void *result;
    check(!pthread_join(main_thread, &result) && result == &key,
          "the main thread's result was lost");
    burn(100);
    check(!pthread_create(&thread, NULL, last, NULL), "pthread_create failed");
    return arg;
}

static void finish(void)
{
    puts(destroyed == 8 ? "ok" : "a key's destructor was skipped");
}

int main(void)
{
    pthread_t thread;
    main_thread = pthread_self();
    check(!atexit(finish) && !pthread_key_create(&key, destroy), "setup failed");
    pthread_setspecific(key, (void *)4);
    check(!pthread_create(&thread, NULL, second, NULL), "pthread_create failed");
    pthread_exit(&key);
}
