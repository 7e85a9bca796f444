// Relies on getting the whole of a small descriptor limit, and on a zero file-size limit being harmless while it writes no file.
// build: cc -O2 -g -Wall -Wextra -pthread "$SRC" -o "$OUT"
// run: "$OUT"
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <time.h>
#include <unistd.h>

#include "guest.h"

enum { THREADS = 24, LIMIT = 64 };
static pthread_barrier_t barrier;

static void *worker(void *arg)
{
    burn(150);
    pthread_barrier_wait(&barrier);
    pthread_barrier_wait(&barrier);
    return arg;
}

int main(void)
{
    struct rlimit files, size;
    pthread_t threads[THREADS];
    int available = 0, opened = 0;
    check(!getrlimit(RLIMIT_NOFILE, &files) && !getrlimit(RLIMIT_FSIZE, &size), "getrlimit failed");
    for (int fd = 0; fd < LIMIT; fd++)
        available += fcntl(fd, F_GETFD) < 0;
    check(!setrlimit(RLIMIT_NOFILE, &(struct rlimit){LIMIT, files.rlim_max}), "setrlimit failed");
    check(!setrlimit(RLIMIT_FSIZE, &(struct rlimit){0, size.rlim_max}), "setrlimit failed");
    pthread_barrier_init(&barrier, NULL, THREADS + 1);
    int created = 0;
    while (created < THREADS && !pthread_create(&threads[created], NULL, worker, NULL))
        created++;
    if (created == THREADS)
        pthread_barrier_wait(&barrier);
    while (open("/dev/null", O_RDONLY) >= 0)
        opened++;
    int error = errno;
    burn(200);
    setrlimit(RLIMIT_FSIZE, &size); // standard output may be a file
    check(created == THREADS, "pthread_create failed");
    check(error == EMFILE && opened == available, "something else used up descriptors");
    pthread_barrier_wait(&barrier);
    for (int i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
    puts("ok");
}
