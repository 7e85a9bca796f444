// Relies on timed waits running to their timeout, because the program has no signal handlers.
// build: cc -O2 -g -Wall -Wextra -pthread "$SRC" -o "$OUT"
// run: "$OUT"
#define _GNU_SOURCE
#include <errno.h>
#include <poll.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <sys/select.h>
#include <sys/socket.h>
#include <time.h>
#include <unistd.h>

#include "guest.h"

static void *worker(void *arg)
{
    burn(300);
    return arg;
}
static long long now_ms(void)
{
    struct timespec t;
    clock_gettime(CLOCK_MONOTONIC, &t);
    return t.tv_sec * 1000LL + t.tv_nsec / 1000000;
}

int main(void)
{
    int pair[2], ep = epoll_create1(0);
    struct timeval limit = {0, 10000};
    struct epoll_event event;
    pthread_t thread;
    sem_t sem;
    char byte;
    check(ep >= 0 && !sem_init(&sem, 0, 0) && !socketpair(AF_UNIX, SOCK_STREAM, 0, pair),
          "setup failed");
    check(!setsockopt(pair[0], SOL_SOCKET, SO_RCVTIMEO, &limit, sizeof limit), "setsockopt failed");
    check(!pthread_create(&thread, NULL, worker, NULL), "pthread_create failed");
    for (int round = 0; round < 6; round++) {
        burn(20);
        long long start = now_ms();
        struct timespec until;
        check(nanosleep(&(struct timespec){0, 10000000}, NULL) == 0, "nanosleep was interrupted");
        check(usleep(10000) == 0, "usleep was interrupted");
        check(poll(NULL, 0, 10) == 0, "poll was interrupted");
        check(select(0, NULL, NULL, NULL, &(struct timeval){0, 10000}) == 0,
              "select was interrupted");
        check(epoll_wait(ep, &event, 1, 10) == 0, "epoll_wait was interrupted");
        check(now_ms() - start >= 49, "the waits ended early");
        check(recv(pair[0], &byte, 1, 0) < 0 && errno == EAGAIN,
              "recv with a timeout was interrupted");
        clock_gettime(CLOCK_REALTIME, &until);
        until.tv_nsec += 10000000;
        if (until.tv_nsec >= 1000000000) {
            until.tv_sec++;
            until.tv_nsec -= 1000000000;
        }
        check(sem_timedwait(&sem, &until) < 0 && errno == ETIMEDOUT,
              "sem_timedwait was interrupted");
    }
    pthread_join(thread, NULL);
    puts("ok");
}
