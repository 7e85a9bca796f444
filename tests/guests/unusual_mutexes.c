// Relies on robust, error-checking, recursive, priority-inheriting and process-shared mutexes giving their exact answers.
// build: cc -O2 -g -Wall -Wextra -pthread "$SRC" -o "$OUT"
// run: "$OUT"
#include <errno.h>
#include <pthread.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "guest.h"

static pthread_mutex_t *mutex;

static void make(int (*set)(pthread_mutexattr_t *, int), int value)
{
    pthread_mutexattr_t attributes;
    pthread_mutexattr_init(&attributes);
    pthread_mutexattr_setpshared(&attributes, PTHREAD_PROCESS_SHARED);
    check(!set(&attributes, value) && !pthread_mutex_init(mutex, &attributes),
          "a mutex was refused");
}

// Returns once a child holds the mutex.
static void lock_in_child(int unlocks)
{
    int ends[2];
    char byte;
    check(!pipe(ends), "pipe failed");
    if (fork() == 0) {
        int failed = pthread_mutex_lock(mutex) || write(ends[1], "x", 1) != 1;
        burn(10);
        _exit(failed || (unlocks && pthread_mutex_unlock(mutex)));
    }
    check(read(ends[0], &byte, 1) == 1 && !close(ends[0]) && !close(ends[1]),
          "the child did not lock");
}

static void robust(void)
{
    make(pthread_mutexattr_setrobust, PTHREAD_MUTEX_ROBUST);
    lock_in_child(0);
    check(pthread_mutex_lock(mutex) == EOWNERDEAD, "waiting did not report the owner's death");
    check(!pthread_mutex_consistent(mutex) && !pthread_mutex_unlock(mutex), "recovery failed");
    wait(NULL);
    lock_in_child(0);
    wait(NULL);
    check(pthread_mutex_lock(mutex) == EOWNERDEAD, "an earlier death was not reported");
    pthread_mutex_unlock(mutex);
    for (int i = 0; i < 2; i++)
        check(pthread_mutex_lock(mutex) == ENOTRECOVERABLE, "an abandoned mutex could be locked");
}

static void checked_and_recursive(void)
{
    pthread_cond_t condition = PTHREAD_COND_INITIALIZER;
    struct timespec past = {0};
    make(pthread_mutexattr_settype, PTHREAD_MUTEX_ERRORCHECK);
    check(pthread_cond_wait(&condition, mutex) == EPERM, "waiting without the mutex was allowed");
    check(!pthread_mutex_lock(mutex) && pthread_mutex_lock(mutex) == EDEADLK,
          "a second lock was not refused");
    check(pthread_cond_timedwait(&condition, mutex, &past) == ETIMEDOUT, "a wait did not time out");
    check(!pthread_mutex_unlock(mutex), "the wait did not take the mutex back");
    make(pthread_mutexattr_settype, PTHREAD_MUTEX_RECURSIVE);
    for (int i = 0; i < 6; i++)
        check(!(i < 3 ? pthread_mutex_lock : pthread_mutex_unlock)(mutex),
              "a recursive mutex failed");
    check(pthread_mutex_unlock(mutex) == EPERM, "a recursive mutex was locked once too often");
}

int main(void)
{
    mutex = mmap(NULL, sizeof *mutex, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    check(mutex != MAP_FAILED, "mmap failed");
    for (int round = 0; round < 6; round++) {
        robust();
        checked_and_recursive();
        make(pthread_mutexattr_setprotocol, PTHREAD_PRIO_INHERIT);
        lock_in_child(1);
        errno = EDOM;
        check(!pthread_mutex_lock(mutex) && errno == EDOM && !pthread_mutex_unlock(mutex),
              "a contended lock failed or changed errno");
        wait(NULL);
        burn(35);
    }
    puts("ok");
}
