// Relies on the three interval timers and their signals being unused, and firing only as the program sets them.
// build: cc -O2 -g -Wall -Wextra -pthread "$SRC" -o "$OUT"
// run: "$OUT"
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/time.h>
#include <time.h>

#include "guest.h"

static volatile sig_atomic_t fired;
static void count(int sig)
{
    (void)sig;
    fired++;
}

int main(void)
{
    const int timers[] = {ITIMER_PROF, ITIMER_VIRTUAL, ITIMER_REAL};
    const int signals[] = {SIGPROF, SIGVTALRM, SIGALRM};
    for (int i = 0; i < 3; i++) {
        struct sigaction action = {.sa_handler = count}, old;
        struct itimerval once = {{0, 0}, {0, 30000}}, before;
        fired = 0;
        check(!sigaction(signals[i], &action, &old), "sigaction failed");
        burn(50);
        check(fired == 0, "a timer signal arrived before any timer was set");
        check(old.sa_handler == SIG_DFL, "a timer signal already had a handler");
        check(!setitimer(timers[i], &once, &before), "setitimer failed");
        check(!timerisset(&before.it_value), "an interval timer was already running");
        for (int tries = 0; !fired && tries < 100; tries++)
            burn(20);
        burn(50);
        check(fired == 1, "a one-shot timer did not fire exactly once");
    }
    puts("ok");
}
