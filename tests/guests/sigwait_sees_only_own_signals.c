// Relies on receiving only the signal it sent itself when it blocks every signal and collects them synchronously.
// build: cc -O2 -g -Wall -Wextra -pthread "$SRC" -o "$OUT"
// run: "$OUT"
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/signalfd.h>
#include <time.h>
#include <unistd.h>

#include "guest.h"

static void *worker(void *arg)
{
    sigset_t mask;
    pthread_sigmask(SIG_BLOCK, NULL, &mask);
    for (int sig = 1; sig <= SIGRTMAX; sig++)
        if (sigismember(arg, sig) == 1 && sig != SIGKILL && sig != SIGSTOP)
            check(sigismember(&mask, sig) == 1, "a new thread did not inherit the full mask");
    burn(150);
    kill(getpid(), SIGUSR1);
    return NULL;
}

int main(void)
{
    sigset_t all, pending;
    struct signalfd_siginfo info;
    pthread_t thread;
    int sig;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, NULL);
    burn(150);
    check(!pthread_create(&thread, NULL, worker, &all), "pthread_create failed");
    check(!sigwait(&all, &sig) && sig == SIGUSR1, "sigwait returned a signal nobody sent");
    pthread_join(thread, NULL);
    burn(100);
    sigpending(&pending);
    for (sig = 1; sig <= SIGRTMAX; sig++)
        check(sigismember(&pending, sig) != 1, "a signal nobody sent is pending");
    int fd = signalfd(-1, &all, SFD_NONBLOCK);
    check(fd >= 0 && read(fd, &info, sizeof info) < 0, "signalfd returned a signal nobody sent");
    puts("ok");
}
