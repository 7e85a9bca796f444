#include "agent/proc.h"

#include "base/clock.h"
#include "base/file.h"

#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

// Fields of /proc/PID/stat, numbered as in proc(5).
enum { STATE_FIELD = 3, PARENT_FIELD = 4, START_FIELD = 22, EXIT_FIELD = 52 };

bool proc_stat_parse(const char *text, struct proc_stat *out)
{
    // The name may itself hold spaces and brackets.
    const char *name = strchr(text, '('), *space = strrchr(text, ')');
    if (!name || !space || space < name || space[1] != ' ')
        return false;
    *out = (struct proc_stat){.wait_status = RAW_STATUS_UNKNOWN,
                              .is_zombie = space[2] == 'Z',
                              .is_stopped = space[2] == 'T'};
    snprintf(out->name, sizeof out->name, "%.*s", (int)(space - name - 1), name + 1);
    int field = STATE_FIELD;
    for (space++; space; space = strchr(space + 1, ' '), field++) {
        if (field == PARENT_FIELD)
            out->parent = (pid_t)strtol(space, NULL, 10);
        else if (field == START_FIELD)
            out->start_ticks = strtoull(space, NULL, 10);
        else if (field == EXIT_FIELD && out->is_zombie)
            out->wait_status = (int)strtol(space, NULL, 10);
    }
    return field > START_FIELD;
}

bool proc_stat_read(pid_t pid, struct proc_stat *out)
{
    AUTO_FREE char *path = string_format("/proc/%d/stat", pid);
    AUTO_TEXT struct text text = {0};
    AUTO_ERROR struct error *error = file_read(path, 4096, &text);
    return !error && proc_stat_parse(text_string(&text), out);
}

uint64_t proc_start_ns(const struct proc_stat *stat)
{
    uint64_t age_ns =
        clock_ns(CLOCK_BOOTTIME) - stat->start_ticks * (SECOND_NS / sysconf(_SC_CLK_TCK));
    uint64_t now_ns = clock_ns(CLOCK_MONOTONIC);
    return now_ns > age_ns ? now_ns - age_ns : 0;
}

static uint64_t number_after(const char *text, const char *label)
{
    const char *line = strstr(text, label);
    return line ? strtoull(line + strlen(label), NULL, 10) : 0;
}

struct proc_status proc_status_parse(const char *text)
{
    return (struct proc_status){
        .has_ended = (strstr(text, "\nState:\tZ") || strstr(text, "\nState:\tX")) &&
                     number_after(text, "\nThreads:") <= 1,
        .rss_bytes = 1024 * number_after(text, "\nVmRSS:"),
        .peak_rss_bytes = 1024 * number_after(text, "\nVmHWM:"),
        .mapped_bytes =
            1024 * (number_after(text, "\nVmData:") + number_after(text, "\nVmStk:") +
                    number_after(text, "\nRssFile:") + number_after(text, "\nRssShmem:")),
    };
}

bool proc_keyed_number(const char *text, const char *key, uint64_t *out)
{
    size_t length = strlen(key);
    for (const char *at = text; (at = strstr(at, key)); at += length)
        if ((at == text || at[-1] == '\n') && at[length] == ' ') {
            *out = strtoull(at + length, NULL, 10);
            return true;
        }
    return false;
}

char *proc_read(const char *folder, const char *name)
{
    AUTO_FREE char *path = string_format("%s/%s", folder, name);
    AUTO_TEXT struct text text = {0};
    AUTO_ERROR struct error *error = file_read(path, 16 << 20, &text);
    return error ? string_copy("") : text_take(&text);
}

uint64_t proc_pid_namespace(void)
{
    struct stat status;
    return stat("/proc/self/ns/pid", &status) ? 0 : status.st_ino;
}

void host_name(char out[RAW_HOST_BYTES])
{
    memset(out, 0, RAW_HOST_BYTES);
    gethostname(out, RAW_HOST_BYTES - 1);
}

bool host_is_this(const char host[RAW_HOST_BYTES])
{
    char here[RAW_HOST_BYTES];
    host_name(here);
    return !strncmp(host, here, RAW_HOST_BYTES);
}

void owner_init(struct raw_owner *owner, char host[RAW_HOST_BYTES])
{
    struct proc_stat stat = {0};
    proc_stat_read(getpid(), &stat);
    *owner = (struct raw_owner){
        .pid = getpid(), .pid_namespace = proc_pid_namespace(), .start_ticks = stat.start_ticks};
    host_name(host);
}

bool owner_is_alive(const struct raw_owner *owner, const char host[RAW_HOST_BYTES],
                    uint64_t last_sign_realtime_ns)
{
    if (!host_is_this(host) || !owner->start_ticks || owner->pid_namespace != proc_pid_namespace())
        return last_sign_realtime_ns > clock_ns(CLOCK_REALTIME) - OWNER_SILENCE_S * SECOND_NS;
    struct proc_stat stat;
    return proc_stat_read(owner->pid, &stat) && !stat.is_zombie &&
           stat.start_ticks == owner->start_ticks;
}
