// Relies on its own signal interrupting a blocked call with EINTR and the time that is left, or restarting it, as it asked.
// build: cc -O2 -g -Wall -Wextra -pthread "$SRC" -o "$OUT"
// run: "$OUT"
#define _GNU_SOURCE
#include <errno.h>
#include <poll.h>
#include <semaphore.h>
#include <signal.h>
#include <sys/epoll.h>
#include <sys/select.h>
#include <sys/time.h>
#include <unistd.h>

#include "guest.h"

#define INTERRUPTED(call) check((call) == -1 && errno == EINTR, #call " was not interrupted")

static int ends[2];
static volatile sig_atomic_t alarms_until_byte;

static void on_alarm(int sig)
{
    if (alarms_until_byte && --alarms_until_byte == 0 && write(ends[1], "x", 1) != 1)
        _exit(sig);
}

static void plain_calls(void)
{
    struct timespec nap = {.tv_sec = 50}, left = {0};
    struct timeval timeout = {.tv_sec = 50};
    sem_t never;
    char byte;
    sem_init(&never, 0, 0);
    INTERRUPTED(read(ends[0], &byte, 1));
    INTERRUPTED(sem_wait(&never));
    INTERRUPTED(nanosleep(&nap, &left));
    check(left.tv_sec > 30, "nanosleep did not give the time left");
    INTERRUPTED(select(0, NULL, NULL, NULL, &timeout));
    check(timeout.tv_sec > 30 && timeout.tv_sec < 50, "select did not give the time left");
    check(sleep(50) > 30, "sleep did not give the time left");
    errno = 0;
    check(clock_nanosleep(CLOCK_MONOTONIC, 0, &nap, NULL) == EINTR && !errno,
          "clock_nanosleep did not return its error");
}

static void calls_that_unblock(void)
{
    sigset_t all, open_mask;
    struct epoll_event event;
    int poller = epoll_create1(0);
    sigfillset(&all);
    sigprocmask(SIG_BLOCK, &all, &open_mask);
    INTERRUPTED(ppoll(NULL, 0, NULL, &open_mask));
    INTERRUPTED(pselect(0, NULL, NULL, NULL, NULL, &open_mask));
    INTERRUPTED(epoll_pwait(poller, &event, 1, -1, &open_mask));
    INTERRUPTED(sigsuspend(&open_mask));
    sigprocmask(SIG_SETMASK, &open_mask, NULL);
    close(poller);
}

int main(void)
{
    char byte;
    check(!pipe(ends), "pipe failed");
    for (int round = 0; round < 10; round++) {
        sigaction(SIGALRM, &(struct sigaction){.sa_handler = on_alarm}, NULL);
        setitimer(ITIMER_REAL, &(struct itimerval){{0, 1000}, {0, 1000}}, NULL);
        plain_calls();
        calls_that_unblock();
        sigaction(SIGALRM, &(struct sigaction){.sa_handler = on_alarm, .sa_flags = SA_RESTART},
                  NULL);
        alarms_until_byte = 3;
        check(read(ends[0], &byte, 1) == 1, "read was not restarted");
        burn(30);
    }
    puts("ok");
}
