// Relies on surviving after it resets every signal to its default action, as launchers and daemons do.
// build: cc -O2 -g -Wall -Wextra -pthread "$SRC" -o "$OUT"
// run: "$OUT"
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#include "guest.h"

int main(void)
{
    struct sigaction action = {.sa_handler = SIG_DFL}, seen;
    sigset_t none;
    burn(50);
    for (int sig = 1; sig <= SIGRTMAX; sig++)
        signal(sig, SIG_DFL);
    burn(150);
    for (int sig = 1; sig <= SIGRTMAX; sig++)
        sigaction(sig, &action, NULL);
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
    burn(200);
    for (int sig = 1; sig <= SIGRTMAX; sig++)
        if (sigaction(sig, NULL, &seen) == 0)
            check(seen.sa_handler == SIG_DFL, "a signal does not read back as default");
    puts("ok");
}
