// The files are described in proc(5), and in Documentation/admin-guide/{cputopology,cgroup-v2}.rst
// and Documentation/scheduler/sched-bwc.rst of Linux.
#include "agent/cpus.h"

#include "agent/cgroup.h"
#include "agent/proc.h"
#include "base/clock.h"
#include "base/number_set.h"

#include <ctype.h>

#define FIRST_RECORD_NS (200 * MILLISECOND_NS)

// The columns of /proc/stat. Those after these are parts of the first two.
enum { IDLE_COLUMN = 3, IO_WAIT_COLUMN = 4, TICK_COLUMNS = 8 };

// Reads the next line such as "cpu3 10 0 4 86 0 0 0 0", and moves the cursor past it.
static bool next_cpu(char **cursor, struct raw_cpu *out)
{
    do {
        *cursor = strstr(*cursor, "\ncpu");
        if (!*cursor)
            return false;
        *cursor += strlen("\ncpu");
    } while (!isdigit((unsigned char)**cursor));
    *out = (struct raw_cpu){.cpu = strtoul(*cursor, cursor, 10)};
    for (int column = 0; column < TICK_COLUMNS; column++) {
        uint32_t ticks = strtoull(*cursor, cursor, 10); // Only differences count, so it may wrap.
        out->all_ticks += ticks;
        out->busy_ticks += column == IDLE_COLUMN || column == IO_WAIT_COLUMN ? 0 : ticks;
    }
    return true;
}

static int32_t topology_number(const struct cpus *cpus, int cpu, const char *name)
{
    AUTO_FREE char *folder =
        string_format("%s/sys/devices/system/cpu/cpu%d/topology", cpus->root, cpu);
    AUTO_FREE char *text = proc_read(folder, name);
    return isdigit((unsigned char)*text) ? (int32_t)strtol(text, NULL, 10) : -1;
}

static char *read_membership(const struct cpus *cpus, int pid)
{
    AUTO_FREE char *name = pid ? string_format("proc/%d/cgroup", pid) : NULL;
    return proc_read(cpus->root, pid ? name : "proc/self/cgroup");
}

struct ascent {
    struct cgroup_mount mount;
    char *folder; // A cgroup's; NULL once past the top.
};

static struct ascent ascent_from(const struct cpus *cpus, int pid, const char *controller)
{
    AUTO_FREE char *mountinfo = proc_read(cpus->root, "proc/self/mountinfo");
    AUTO_FREE char *membership = read_membership(cpus, pid);
    struct cgroup_mount mount = cgroup_mount_of(controller, mountinfo, cpus->root);
    return (struct ascent){mount, cgroup_folder_of_member(&mount, membership)};
}

static void ascend(struct ascent *ascent)
{
    char *slash = strrchr(ascent->folder + strlen(ascent->mount.folder), '/');
    if (slash)
        *slash = '\0';
    else
        free(TAKE(ascent->folder));
}

static void ascent_deinit(struct ascent *ascent)
{
    cgroup_mount_deinit(&ascent->mount);
    free(ascent->folder);
}

// The agent's own, since a scheduler may give each rank a part of it. Empty if there is none.
static struct number_set read_cpuset(const struct cpus *cpus)
{
    struct number_set set = {0};
    AUTO(ascent_deinit) struct ascent ascent = ascent_from(cpus, 0, "cpuset");
    for (; ascent.folder && !set.ranges.count; ascend(&ascent)) {
        AUTO_FREE char *list = proc_read(ascent.folder, ascent.mount.source == RAW_LIMIT_CGROUP_V1
                                                            ? "cpuset.effective_cpus"
                                                            : "cpuset.cpus.effective");
        list[strcspn(list, "\n")] = '\0';
        error_destroy(number_set_parse(list, &set));
    }
    return set;
}

static void read_topology(struct cpus *cpus)
{
    AUTO_NUMBER_SET struct number_set cpuset = read_cpuset(cpus);
    VECTOR_EACH (cpu, &cpus->online) {
        cpu->is_in_cpuset = !cpuset.ranges.count || number_set_has(&cpuset, cpu->cpu);
        cpu->core = topology_number(cpus, cpu->cpu, "thread_siblings_list");
        cpu->socket = topology_number(cpus, cpu->cpu, "physical_package_id");
    }
    cpus->has_topology = true;
}

// Version 2 has "QUOTA PERIOD" or "max PERIOD" in one file. Version 1 has two, and -1 for none.
static struct raw_quota read_quota(const char *folder)
{
    AUTO_FREE char *both = proc_read(folder, "cpu.max");
    AUTO_FREE char *quota = proc_read(folder, "cpu.cfs_quota_us");
    AUTO_FREE char *period = proc_read(folder, "cpu.cfs_period_us");
    AUTO_FREE char *limit = string_format("%s%s%s", both, quota, period);
    AUTO_FREE char *stat = proc_read(folder, "cpu.stat");
    struct raw_quota found = {0};
    if (!isdigit((unsigned char)*limit))
        return found;
    char *rest;
    found.quota_us = strtoull(limit, &rest, 10);
    found.period_us = strtoull(rest, NULL, 10);
    proc_keyed_number(stat, "nr_periods", &found.periods);
    proc_keyed_number(stat, "nr_throttled", &found.throttled_periods);
    return found;
}

static bool is_tighter(const struct raw_quota *a, const struct raw_quota *b)
{
    return a->period_us && (!b->period_us || (double)a->quota_us / a->period_us <
                                                 (double)b->quota_us / b->period_us);
}

static void find_quota(struct cpus *cpus, int pid)
{
    AUTO(ascent_deinit) struct ascent ascent = ascent_from(cpus, pid, "cpu");
    for (; ascent.folder; ascend(&ascent)) {
        struct raw_quota quota = read_quota(ascent.folder);
        if (!is_tighter(&quota, &cpus->first_quota))
            continue;
        free(cpus->quota_folder);
        cpus->quota_folder = string_copy(ascent.folder);
        cpus->first_quota = quota;
    }
}

static void record_quota(const struct cpus *cpus, struct raw_quota *out)
{
    struct raw_quota quota = read_quota(cpus->quota_folder);
    if (!quota.period_us) // The cgroup has gone with the job.
        return;
    quota.periods -= cpus->first_quota.periods;
    quota.throttled_periods -= cpus->first_quota.throttled_periods;
    *out = quota;
}

// The topology is left until the job has started: it is two files for each CPU.
void cpus_init(struct cpus *cpus, struct journal *journal, const char *root)
{
    *cpus = (struct cpus){string_copy(root), .due_ns = journal->agent.start_ns + FIRST_RECORD_NS};
    AUTO_FREE char *stat = proc_read(root, "proc/stat");
    struct raw_cpu cpu;
    for (char *cursor = stat; next_cpu(&cursor, &cpu);)
        *VECTOR_ADD(&cpus->online) = cpu;
}

void cpus_deinit(struct cpus *cpus)
{
    free(cpus->root);
    free(cpus->online.items);
    free(cpus->quota_folder);
}

static int by_number(const void *a, const void *b)
{
    return COMPARE(((const struct raw_cpu *)a)->cpu, ((const struct raw_cpu *)b)->cpu);
}

static void record_ticks(const struct cpus *cpus, struct journal *journal)
{
    AUTO_FREE char *stat = proc_read(cpus->root, "proc/stat");
    struct raw_cpu now;
    for (char *cursor = stat; cpus->online.count && next_cpu(&cursor, &now);) {
        const struct raw_cpu *first =
            bsearch(&now, cpus->online.items, cpus->online.count, sizeof now, by_number);
        if (!first)
            continue;
        struct raw_cpu cpu = *first;
        cpu.busy_ticks = now.busy_ticks - first->busy_ticks;
        cpu.all_ticks = now.all_ticks - first->all_ticks;
        JOURNAL_ADD(journal, RAW_CPUS, &cpu);
    }
}

void cpus_record(struct cpus *cpus, struct journal *journal, int pid)
{
    if (!cpus->has_topology)
        read_topology(cpus);
    record_ticks(cpus, journal);
    find_quota(cpus, pid);
    if (cpus->quota_folder)
        record_quota(cpus, &journal->agent.quota);
    cpus->due_ns = 2 * clock_ns(CLOCK_MONOTONIC) - journal->agent.start_ns;
}
