#include "launch/job_key.h"

#include "agent/proc.h"
#include "base/file.h"
#include "base/numbering.h"

#include <inttypes.h>
#include <unistd.h>

enum { MOST_ANCESTORS = 64, LONGEST_COMMAND_LINE = 8 << 20 };

const char *command_line_value(const char *words, size_t length, const char *option)
{
    for (const char *word = words; word < words + length;) {
        const char *next = word + strlen(word) + 1;
        if (!strcmp(word, option) && next < words + length)
            return next;
        word = next;
    }
    return NULL;
}

// The nearest launcher's daemon above this process, or 0. The kernel cuts names to 15 letters.
static pid_t find_daemon(void)
{
    pid_t pid = getppid();
    struct proc_stat stat;
    for (int i = 0; i < MOST_ANCESTORS && proc_stat_read(pid, &stat); i++, pid = stat.parent)
        if (strcmp(stat.name, "assay") != 0 &&
            (launcher_is_program(stat.name) || !strncmp(stat.name, "mpiexec.", 8)))
            return pid;
    return 0;
}

static bool add_variables(struct text *key, const struct launcher_variables *names)
{
    size_t before = key->length;
    for (size_t i = 0; i < COUNT_OF(names->job); i++) {
        const char *value = environment_value(environ, names->job[i]);
        if (value)
            text_addf(key, "%s\n", value);
    }
    return key->length > before;
}

// Hydra has no job id, but all its proxies report to one port of mpiexec's.
static bool add_hydra_port(struct text *key, pid_t daemon)
{
    AUTO_FREE char *path = string_format("/proc/%d/cmdline", daemon);
    AUTO_TEXT struct text words = {0};
    error_destroy(file_read(path, LONGEST_COMMAND_LINE, &words));
    const char *port = command_line_value(text_string(&words), words.length, "--control-port");
    if (port)
        text_addf(key, "%s\n", port);
    return port;
}

// With nothing that all nodes share, each node's ranks still make one run.
static void add_process(struct text *key, pid_t pid)
{
    char host[RAW_HOST_BYTES];
    struct proc_stat stat = {0};
    host_name(host);
    proc_stat_read(pid, &stat);
    text_addf(key, "%s %d %" PRIu64 "\n", host, pid, stat.start_ticks);
}

static void add_launch(struct text *key, int launcher, pid_t daemon)
{
    if (add_variables(key, &launcher_variables[launcher]) || add_hydra_port(key, daemon))
        return;
    // PMI_RANK is also set by launchers that have variables of their own, such as srun.
    for (size_t i = launcher + 1; i < launcher_count; i++)
        if (environment_value(environ, launcher_variables[i].rank) &&
            add_variables(key, &launcher_variables[i]))
            return;
    add_process(key, daemon ? daemon : getsid(0));
}

uint64_t job_key(const struct plan *plan)
{
    AUTO_TEXT struct text key = {0};
    const char *output = plan->request->output;
    pid_t daemon = find_daemon();
    add_launch(&key, plan->rank.launcher, daemon);
    text_addf(&key, "%d %s\n%s\n", plan->rank.size, plan->request->job.mode, output ? output : "");
    // A script may profile one program after another, and its ranks need not keep in step.
    if (!output && daemon != getppid())
        text_add(&key, path_last_part(plan_program(plan)));
    return hash_bytes(key.bytes, key.length) | 1;
}
