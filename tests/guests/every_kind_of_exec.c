// Relies on each exec function passing on its exact arguments, from any thread and after vfork, and on the signal state that is inherited.
// build: cc -O2 -g -Wall -Wextra -pthread "$SRC" -o "$OUT"
// run: "$OUT"
#define _GNU_SOURCE
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "guest.h"

#define WORDS "1", "", "3", "four and more", "5", "6", "7", "8", "9"
enum { WAYS = 8 };
static char *self, *arguments[] = {"name", WORDS, NULL};

static void *replace(void *way)
{
    switch ((size_t)way) {
    case 0:
        execl(self, "name", WORDS, NULL);
        break;
    case 1:
        execle(self, "name", WORDS, NULL, environ);
        break;
    case 2:
        execlp(strrchr(self, '/') + 1, "name", WORDS, NULL);
        break;
    case 3:
        execvp(strrchr(self, '/') + 1, arguments);
        break;
    case 4:
        execvpe(self, arguments, environ);
        break;
    case 5:
        fexecve(open(self, O_RDONLY | O_CLOEXEC), arguments, environ);
        break;
    case 6:
        execve(self, arguments, NULL);
        break;
    default:
        execvp("./script", arguments); // It has no #! line, so execvp must start a shell.
    }
    _exit(127);
}

static int as_child(int argc, char **argv)
{
    sigset_t mask;
    stack_t stack;
    int good = argc == 10;
    for (int i = 1; good && i < argc; i++)
        good = !strcmp(argv[i], arguments[i]);
    burn(10);
    sigprocmask(SIG_BLOCK, NULL, &mask);
    sigaltstack(NULL, &stack);
    return good && signal(SIGUSR1, SIG_DFL) == SIG_IGN && !sigismember(&mask, SIGTERM) &&
                   stack.ss_flags == SS_DISABLE
               ? 7
               : 1;
}

static __attribute__((noinline)) void start(size_t way, int from_thread)
{
    pthread_t thread;
    if (!from_thread) {
        if (vfork() == 0)
            replace((void *)way);
    } else if (fork() == 0) {
        burn(5);
        check(!pthread_create(&thread, NULL, replace, (void *)way), "pthread_create failed");
        for (;;)
            spin();
    }
}

int main(int argc, char **argv)
{
    if (argc > 1)
        return as_child(argc, argv);
    self = argv[0];
    int script = open("script", O_WRONLY | O_CREAT | O_TRUNC, 0700);
    check(dprintf(script, "exec '%s' \"$@\"\n", self) > 0 && !close(script) &&
              !setenv("PATH", "/missing:.", 1),
          "setup failed");
    signal(SIGUSR1, SIG_IGN);
    for (int round = 0; round < 2 * WAYS; round++) {
        int status;
        start(round % WAYS, round / WAYS);
        check(wait(&status) > 0 && WIFEXITED(status) && WEXITSTATUS(status) == 7,
              "a child got the wrong arguments or signal state");
        burn(10);
    }
    puts("ok");
}
