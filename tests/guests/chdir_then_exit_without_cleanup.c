// Relies on its scratch directory staying empty while children work there and end by exit, _exit or a signal.
// build: cc -O2 -g -Wall -Wextra -pthread "$SRC" -o "$OUT"
// run: "$OUT"
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "guest.h"

int main(void)
{
    char directory[4096];
    snprintf(directory, sizeof directory, "%s/scratch-XXXXXX",
             getenv("TMPDIR") ? getenv("TMPDIR") : "/tmp");
    check(mkdtemp(directory) && !chdir(directory), "setup failed");
    for (int way = 0; way < 4; way++) {
        int status;
        pid_t child = fork();
        if (child == 0) {
            burn(50);
            if (way == 0)
                exit(10);
            if (way == 1)
                _exit(11);
            if (way == 2)
                _exit(system("cat /dev/null") ? 1 : 12);
            signal(SIGTERM, SIG_DFL);
            raise(SIGTERM);
            _exit(1);
        }
        check(child > 0 && waitpid(child, &status, 0) == child, "fork or waitpid failed");
        if (way < 3)
            check(WIFEXITED(status) && WEXITSTATUS(status) == 10 + way,
                  "a child's exit status changed");
        else
            check(WIFSIGNALED(status) && WTERMSIG(status) == SIGTERM,
                  "a child did not die of its signal");
    }
    burn(200);
    check(!rmdir(directory), "files appeared in the scratch directory");
    puts("ok");
    fflush(stdout);
    _exit(0); // the working directory no longer exists
}
