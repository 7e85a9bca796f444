#include "launch/scheduler.h"

#include "base/file.h"

#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <stdbool.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

enum { PATIENCE_MS = 2000 };

static void read_output(char *const *command, char *out, size_t capacity)
{
    int ends[2];
    if (pipe2(ends, O_CLOEXEC))
        return;
    AUTO_CLOSE int output = ends[0];
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, ends[1], STDOUT_FILENO);
    posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, "/dev/null", O_WRONLY, 0);
    pid_t child = 0;
    int failure = posix_spawnp(&child, command[0], &actions, NULL, command, environ);
    posix_spawn_file_actions_destroy(&actions);
    close(ends[1]);
    if (failure)
        return;
    bool has_spoken = poll(&(struct pollfd){.fd = output, .events = POLLIN}, 1, PATIENCE_MS) == 1;
    ssize_t length = has_spoken ? read(output, out, capacity - 1) : 0;
    out[length > 0 ? length : 0] = '\0';
    kill(child, SIGKILL);
    waitpid(child, NULL, 0);
}

enum raw_cause scheduler_cause(void)
{
    char *job = getenv("SLURM_JOB_ID"), answer[256] = "";
    if (!job)
        return RAW_CAUSE_UNKNOWN;
    read_output(
        (char *[]){"squeue", "--noheader", "--states=all", "--format=%T %r", "--jobs", job, NULL},
        answer, sizeof answer);
    if (strstr(answer, "TIMEOUT") || strstr(answer, "TimeLimit"))
        return RAW_CAUSE_TIME_LIMIT;
    if (strstr(answer, "PREEMPTED"))
        return RAW_CAUSE_PREEMPTED;
    return strstr(answer, "CANCELLED") || strstr(answer, "COMPLETING None") ? RAW_CAUSE_CANCELLED
                                                                            : RAW_CAUSE_UNKNOWN;
}
