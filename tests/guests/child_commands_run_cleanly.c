// Relies on system, popen, posix_spawn and vfork giving exact output and status, and on having no other children.
// build: cc -O2 -g -Wall -Wextra -pthread "$SRC" -o "$OUT"
// run: "$OUT"
#define _GNU_SOURCE
#include <errno.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "guest.h"

static int exit_code(pid_t child)
{
    int status;
    return child > 0 && wait(&status) == child && WIFEXITED(status) ? WEXITSTATUS(status) : -1;
}
static __attribute__((noinline)) pid_t start_with_vfork(char **args)
{
    pid_t child = vfork();
    if (child == 0) {
        execv(args[0], args);
        _exit(127);
    }
    return child;
}

int main(void)
{
    char *args[] = {"/bin/sh", "-c", "exit 5", NULL}, **environment = environ;
    for (int round = 0; round < 10; round++) {
        char text[256] = "";
        pid_t child;
        burn(35);
        int status = system("exit 3");
        check(WIFEXITED(status) && WEXITSTATUS(status) == 3, "system returned the wrong status");
        FILE *pipe = popen("exec 2>&1; echo hello | cat", "r");
        check(pipe && fread(text, 1, sizeof text - 1, pipe) && !strcmp(text, "hello\n"),
              "popen read the wrong text");
        check(pclose(pipe) == 0, "pclose returned the wrong status");
        check(!posix_spawn(&child, args[0], NULL, NULL, args, environ), "posix_spawn failed");
        check(exit_code(child) == 5, "the posix_spawn child had the wrong status");
        check(exit_code(start_with_vfork(args)) == 5, "the vfork child had the wrong status");
        check(environ == environment, "starting a child replaced environ");
    }
    check(waitpid(-1, NULL, WNOHANG) < 0 && errno == ECHILD,
          "there is a child the program never started");
    puts("ok");
}
