// Relies on children made without fork's handlers, by _Fork, the raw system call and clone, doing I/O while their parent does too.
// build: cc -O2 -g -Wall -Wextra -pthread "$SRC" -o "$OUT"
// run: "$OUT"
#define _GNU_SOURCE
#include <fcntl.h>
#include <sched.h>
#include <signal.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "guest.h"

// New in glibc 2.34.
#pragma weak _Fork
pid_t _Fork(void);

static _Alignas(16) char stack[64 << 10];

static int work(void *arg)
{
    (void)arg;
    for (int i = 0; i < 200; i++) {
        int fd = open("/dev/null", O_WRONLY);
        if (write(fd, "x", 1) != 1 || close(fd))
            return 1;
        spin();
    }
    return 7;
}

static int work_and_exit(void *arg)
{
    _exit(work(arg));
}

static pid_t start(int way)
{
    if (way >= 2)
        return clone(way == 2 ? work : work_and_exit, stack + sizeof stack,
                     SIGCHLD | (way == 3 ? 0 : CLONE_VM), NULL);
    pid_t child = way == 0 && _Fork ? _Fork() : (pid_t)syscall(SYS_clone, SIGCHLD, 0, 0, 0, 0);
    if (child == 0)
        exit(work(NULL));
    return child;
}

int main(void)
{
    for (int round = 0; round < 15; round++) {
        int status;
        pid_t child = start(round % 5);
        check(child > 0 && work(NULL) == 7, "the parent failed");
        check(waitpid(child, &status, 0) == child, "waitpid failed");
        check(WIFEXITED(status) && WEXITSTATUS(status) == 7, "a child ended abnormally");
        burn(15);
    }
    puts("ok");
}
