// Relies on a failed exec being harmless and a successful one passing on only the given environment, with no timer or signal.
// build: cc -O2 -g -Wall -Wextra -pthread "$SRC" -o "$OUT"
// run: "$OUT"
#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "guest.h"

extern char **environ;

int main(int argc, char **argv)
{
    char *environment[] = {"ONLY=this", NULL}, left[16];
    int generations = argc > 1 ? atoi(argv[1]) : 8;
    char *args[] = {argv[0], left, NULL};
    sigset_t none, mask;
    sigemptyset(&none);
    if (argc == 1)
        sigprocmask(SIG_SETMASK, &none, NULL);
    burn(argc == 1 ? 100 : 30);
    sigprocmask(SIG_BLOCK, NULL, &mask);
    for (int sig = 1; sig <= SIGRTMAX; sig++)
        check(sigismember(&mask, sig) != 1, "exec left a signal blocked");
    if (argc > 1)
        check(environ[0] && !strcmp(environ[0], "ONLY=this") && !environ[1],
              "the environment was altered");
    if (generations == 0) {
        puts("ok");
        return 0;
    }
    snprintf(left, sizeof left, "%d", generations - 1);
    check(execve("/dev/null/missing", args, environment) < 0 && errno == ENOTDIR,
          "a failed exec set the wrong errno");
    burn(10);
    execve(argv[0], args, environment);
    check(0, "exec failed");
}
