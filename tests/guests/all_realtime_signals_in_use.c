// Relies on having every real-time signal to itself, each queued value arriving once and in order.
// build: cc -O2 -g -Wall -Wextra -pthread "$SRC" -o "$OUT"
// run: "$OUT"
#include <signal.h>
#include <unistd.h>

#include "guest.h"

enum { QUEUED = 5 };
static volatile sig_atomic_t received[NSIG], disordered;

static void handler(int sig, siginfo_t *info, void *context)
{
    (void)context;
    disordered |= info->si_code != SI_QUEUE || info->si_value.sival_int != received[sig]++;
    spin();
}

int main(void)
{
    struct sigaction action = {.sa_sigaction = handler, .sa_flags = SA_SIGINFO}, old;
    sigset_t all, before;
    check(SIGRTMAX - SIGRTMIN == 30, "a real-time signal was taken away");
    for (int sig = SIGRTMIN; sig <= SIGRTMAX; sig++)
        check(!sigaction(sig, &action, &old) && old.sa_handler == SIG_DFL,
              "a real-time signal was in use");
    sigfillset(&all);
    for (int sent = 0; sent < 10 * QUEUED; sent += QUEUED) {
        sigprocmask(SIG_BLOCK, &all, &before);
        for (int sig = SIGRTMIN; sig <= SIGRTMAX; sig++)
            for (int i = 0; i < QUEUED; i++)
                check(!sigqueue(getpid(), sig, (union sigval){.sival_int = sent + i}),
                      "sigqueue failed");
        burn(30);
        sigprocmask(SIG_SETMASK, &before, NULL);
        for (int sig = SIGRTMIN; sig <= SIGRTMAX; sig++)
            check(received[sig] == sent + QUEUED && !disordered,
                  "a signal was lost, added or out of order");
    }
    puts("ok");
}
