// Relies on a daemon, twice forked and with every descriptor closed, working on after its parent has gone and holding no pipe open.
// build: cc -O2 -g -Wall -Wextra -pthread "$SRC" -o "$OUT"
// run: "$OUT"
#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "guest.h"

static void serve(int report)
{
    pid_t parent = getpid();
    if (setsid() < 0 || fork() != 0)
        _exit(0);
    umask(0777);
    for (int fd = 0; fd < 1024; fd++)
        if (fd != report)
            close(fd);
    while (getppid() == parent)
        usleep(1000);
    burn(150);
    int good = !chdir("/") && open("/dev/null", O_RDWR) == 0 && dup(0) == 1 && dup(0) == 2;
    good = good && !daemon(0, 0);
    burn(100);
    exit(write(report, good ? "y" : "n", 1) != 1);
}

int main(void)
{
    int ends[2], status;
    char answer[2];
    check(!pipe(ends), "pipe failed");
    pid_t child = fork();
    if (child == 0)
        serve(ends[1]);
    close(ends[1]);
    check(waitpid(child, &status, 0) == child && status == 0, "the first child failed");
    burn(150);
    check(read(ends[0], answer, 2) == 1 && answer[0] == 'y', "the daemon failed");
    check(read(ends[0], answer, 2) == 0, "the pipe did not end with the daemon");
    check(wait(NULL) < 0 && errno == ECHILD, "there is a child the program never started");
    puts("ok");
}
