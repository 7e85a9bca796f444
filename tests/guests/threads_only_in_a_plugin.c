// Before glibc 2.34 the thread library may arrive late, with a plugin, and must work all the same.
// build: cc -O2 -g -Wall -Wextra -pthread -DLIBRARY -shared -fPIC "$SRC" -o "$OUT.so" && cc -O2 -g -Wall -Wextra "$SRC" -o "$OUT" -ldl
// run: "$OUT" "$OUT.so"
#include "guest.h"

#include <dlfcn.h>
#include <pthread.h>

enum { THREADS = 3, ROUNDS = 100000 };

#ifdef LIBRARY
static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static long total;

static void *add(void *unused)
{
    for (int i = 0; i < ROUNDS; i++) {
        pthread_mutex_lock(&mutex);
        total++;
        pthread_mutex_unlock(&mutex);
    }
    burn(100);
    return unused;
}

long add_in_threads(void)
{
    pthread_t threads[THREADS];
    for (int i = 0; i < THREADS; i++)
        check(pthread_create(&threads[i], NULL, add, NULL) == 0, "no thread");
    for (int i = 0; i < THREADS; i++)
        check(pthread_join(threads[i], NULL) == 0, "no join");
    return total;
}
#else
int main(int argc, char **argv)
{
    // Without the thread library these are the C library's stubs.
    pthread_mutex_t early = PTHREAD_MUTEX_INITIALIZER;
    check(!pthread_mutex_lock(&early) && !pthread_mutex_unlock(&early), "no lock");
    burn(100);
    void *plugin = dlopen(argv[argc - 1], RTLD_NOW | RTLD_LOCAL);
    check(plugin != NULL, "no plugin");
    long (*add_in_threads)(void) = dlsym(plugin, "add_in_threads");
    check(add_in_threads() == (long)THREADS * ROUNDS, "the mutex let two threads in");
    dlclose(plugin);
    burn(100);
    puts("ok");
}
#endif
