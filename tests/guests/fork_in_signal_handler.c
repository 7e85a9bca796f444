// Relies on the child of a fork in a signal handler going on with the call that the signal interrupted.
// build: cc -O2 -g -Wall -Wextra -pthread "$SRC" -o "$OUT"
// run: "$OUT"
#include <fcntl.h>
#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

#include "guest.h"

static volatile sig_atomic_t is_child, children, failures;

static void checkpoint(int sig)
{
    int status = sig;
    pid_t child = fork();
    is_child = child == 0;
    if (is_child)
        return;
    failures += waitpid(child, &status, 0) != child || status;
    if (++children < 300)
        ualarm(200, 0); // NOLINT(bugprone-signal-handler)
}

int main(void)
{
    burn(100);
    sigaction(SIGALRM, &(struct sigaction){.sa_handler = checkpoint, .sa_flags = SA_RESTART}, NULL);
    ualarm(200, 0);
    while (children < 300) {
        int fd = open("/dev/null", O_WRONLY);
        for (int i = 0; i < 10; i++)
            check(write(fd, "x", 1) == 1, "write failed");
        close(fd);
        if (is_child)
            _exit(0);
    }
    check(!failures, "a child ended abnormally");
    puts("ok");
}
