#include "launch/scheduler.h"

#include "base/clock.h"
#include "base/file.h"
#include "launch/job_folder.h"

#include <fcntl.h>
#include <inttypes.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <stdbool.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

enum { PATIENCE_MS = 2000 };
// An allocation that ended later than this after the agents' last sign is not what ended the run.
enum { LATEST_END_S = 10 };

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

enum { ANSWER_BYTES = 256 };

// The job's end, state and reason; or nothing.
static void ask_slurm(const struct census *census, char out[ANSWER_BYTES])
{
    AUTO_FREE char *job = string_format("--jobs=%" PRIu64, census->slurm_job);
    *out = '\0';
    if (census->slurm_job)
        read_output((char *[]){"env", "SLURM_TIME_FORMAT=%s", "squeue", "--noheader",
                               "--states=all", "--format=%e %T %r", job, NULL},
                    out, ANSWER_BYTES);
    if (strtoull(out, NULL, 10) > census->last_sign_ns / SECOND_NS + LATEST_END_S)
        *out = '\0';
}

// While a job's processes are being ended its state is COMPLETING, and only the reason tells why.
static enum raw_cause cause_in(const char *answer)
{
    if (strstr(answer, "TIMEOUT") || strstr(answer, "TimeLimit"))
        return RAW_CAUSE_TIME_LIMIT;
    if (strstr(answer, "OUT_OF_MEMORY") || strstr(answer, "OutOfMemory"))
        return RAW_CAUSE_OUT_OF_MEMORY;
    if (strstr(answer, "NODE_FAIL") || strstr(answer, "NodeDown"))
        return RAW_CAUSE_NODE_FAILURE;
    if (strcasestr(answer, "PREEMPTED"))
        return RAW_CAUSE_PREEMPTED;
    return strstr(answer, "CANCELLED") || strstr(answer, "COMPLETING None") ? RAW_CAUSE_CANCELLED
                                                                            : RAW_CAUSE_UNKNOWN;
}

enum raw_cause scheduler_cause(const char *run_folder)
{
    char answer[ANSWER_BYTES];
    struct census census = job_census(run_folder);
    ask_slurm(&census, answer);
    return cause_in(answer);
}

struct scheduler_answer scheduler_ask_after(const char *run_folder)
{
    char answer[ANSWER_BYTES] = "";
    struct census census =
        job_has_outcome(run_folder) ? (struct census){0} : job_census(run_folder);
    // A script outside Slurm may go on to another job.
    if (!census.outside_agents)
        ask_slurm(&census, answer);
    enum raw_cause cause = cause_in(answer);
    bool has_left = cause || strstr(answer, " FAILED") || strstr(answer, " COMPLETED");
    return (struct scheduler_answer){cause, has_left && !strstr(answer, "COMPLETING") &&
                                                !census.agents_here};
}
