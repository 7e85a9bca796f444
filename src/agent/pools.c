#include "agent/pools.h"

#include "agent/agent.h"
#include "agent/proc.h"
#include "base/clock.h"

#include <sys/param.h>

#define COUNTING_NS SECOND_NS
#define CALM_PAUSE_NS (250 * MILLISECOND_NS)
#define NEARLY_FULL_PAUSE_NS (100 * MILLISECOND_NS)

static const double nearly_full = 0.9;
static const double soon_ns = 2.0 * AGENT_COPY_OUT_S * SECOND_NS;
enum { POLLS_BEFORE_FULL = 8, STEPS_TO_FULL = 256, LEAST_CHANGE_BYTES = 256 << 10 };

static uint64_t read_node_kills(const struct pools *pools)
{
    AUTO_FREE char *vmstat = proc_read(pools->proc, "vmstat");
    uint64_t count;
    return proc_keyed_number(vmstat, "oom_kill", &count) ? count : pools->node_kills;
}

void pools_init(struct pools *pools, struct journal *journal, const char *root)
{
    *pools = (struct pools){.journal = journal,
                            .proc = string_format("%s/proc", root),
                            .node_bytes = journal->agent.memory_bytes,
                            .counted_ns = clock_ns(CLOCK_MONOTONIC)};
    AUTO_FREE char *mountinfo = proc_read(pools->proc, "self/mountinfo");
    pools->mount = cgroup_mount_parse(mountinfo, root);
    pools->node_kills = read_node_kills(pools);
}

void pools_deinit(struct pools *pools)
{
    free(pools->proc);
    cgroup_mount_deinit(&pools->mount);
    numbering_deinit(&pools->limit_folders);
    free(pools->all.items);
    numbering_deinit(&pools->own_folders);
    free(pools->counters.items);
}

// Returns whether the cgroup counts its kills.
static bool follow_counter(struct pools *pools, const char *folder)
{
    if (!folder)
        return false;
    size_t n = numbering_add_string(&pools->own_folders, folder);
    if (n == pools->counters.count)
        VECTOR_ADD(&pools->counters)->is_gone = true;
    struct kill_counter *counter = &pools->counters.items[n];
    if (counter->is_gone)
        counter->is_gone = !cgroup_read_kills(folder, pools->mount.source, &counter->count);
    return !counter->is_gone;
}

uint32_t pools_place(struct pools *pools, int pid)
{
    AUTO_FREE char *name = string_format("%d/cgroup", pid);
    AUTO_FREE char *membership = proc_read(pools->proc, name);
    AUTO(cgroup_place_deinit)
    struct cgroup_place place = cgroup_place_find(&pools->mount, membership, pools->node_bytes);
    // Version 1 shows a process that is exiting in the root cgroup.
    AUTO_FREE char *size_name = string_format("%d/statm", pid);
    AUTO_FREE char *size = proc_read(pools->proc, size_name);
    if (!strtoull(size, NULL, 10))
        return 0;
    size_t n =
        numbering_add_string(&pools->limit_folders, place.limit_folder ? place.limit_folder : "");
    if (n == pools->all.count)
        VECTOR_ADD(&pools->all)->usage =
            (struct raw_usage){.pool = n + 1,
                               .source = place.limit_folder ? pools->mount.source : RAW_LIMIT_NODE,
                               .counts_kills = true};
    struct raw_usage *usage = &pools->all.items[n].usage;
    usage->limit_bytes = place.limit_bytes;
    usage->counts_kills &= follow_counter(pools, place.own_folder);
    return usage->pool;
}

void pools_note_member(struct pools *pools, uint32_t pool, uint64_t rss_bytes)
{
    if (pool)
        pools->all.items[pool - 1].members_bytes += rss_bytes;
}

static bool read_usage(const struct pools *pools, struct raw_usage *usage)
{
    usage->at_ns = clock_ns(CLOCK_MONOTONIC);
    if (usage->source != RAW_LIMIT_NODE)
        return cgroup_read_usage(numbering_key(&pools->limit_folders, usage->pool - 1),
                                 usage->source, &usage->used_bytes);
    AUTO_FREE char *meminfo = proc_read(pools->proc, "meminfo");
    uint64_t available_kib;
    if (!proc_keyed_number(meminfo, "MemAvailable:", &available_kib))
        return false;
    usage->used_bytes = usage->limit_bytes - MIN(usage->limit_bytes, 1024 * available_kib);
    return true;
}

// A job may run just under its limit for days, so only a new height is cause for alarm. Returns
// whether this is one.
static bool judge_pressure(struct pools *pools, struct pool *pool, const struct raw_usage *now)
{
    const struct raw_usage *before = &pool->usage;
    double left_bytes = now->limit_bytes - MIN(now->used_bytes, now->limit_bytes);
    double gain_bytes = (double)now->used_bytes - (double)before->used_bytes;
    double left_ns = before->at_ns && gain_bytes > 0
                         ? left_bytes / gain_bytes * (double)(now->at_ns - before->at_ns)
                         : (double)UINT64_MAX;
    bool is_nearly_full = now->used_bytes >= nearly_full * now->limit_bytes;
    if (is_nearly_full)
        pools->longest_pause_ns = MIN(pools->longest_pause_ns, NEARLY_FULL_PAUSE_NS);
    pools->longest_pause_ns =
        MIN(pools->longest_pause_ns, (uint64_t)MIN(left_ns, soon_ns) / POLLS_BEFORE_FULL);
    if (now->used_bytes <= pool->highest_bytes + now->limit_bytes / STEPS_TO_FULL)
        return false;
    pool->highest_bytes = now->used_bytes;
    pools->is_closing_in |= is_nearly_full || left_ns < soon_ns;
    return true;
}

static void poll_pool(struct pools *pools, struct pool *pool, uint64_t spacing_ns)
{
    struct raw_usage now = pool->usage;
    if (!read_usage(pools, &now))
        return;
    bool is_new_height = judge_pressure(pools, pool, &now);
    pool->usage = now;
    pool->read_members_bytes = pool->members_bytes;
    if (is_new_height || now.at_ns - pool->journaled_ns >= spacing_ns) {
        JOURNAL_ADD(pools->journal, RAW_USAGES, &now);
        pool->journaled_ns = now.at_ns;
    } else {
        journal_add_recent_usage(pools->journal, now);
    }
}

// The kernel sums a cgroup's figures over all CPUs, which costs more than a process's poll.
static bool is_worth_reading(const struct pool *pool)
{
    uint64_t now = pool->members_bytes, before = pool->read_members_bytes;
    return MAX(now, before) - MIN(now, before) >= LEAST_CHANGE_BYTES ||
           pool->usage.used_bytes >= nearly_full * pool->usage.limit_bytes ||
           clock_ns(CLOCK_MONOTONIC) - pool->usage.at_ns >= CALM_PAUSE_NS;
}

bool pools_are_nearly_full(const struct pools *pools)
{
    VECTOR_EACH (pool, &pools->all)
        if (pool->usage.used_bytes > nearly_full * pool->usage.limit_bytes)
            return true;
    return false;
}

void pools_poll(struct pools *pools, uint64_t spacing_ns)
{
    pools->longest_pause_ns = UINT64_MAX;
    pools->is_closing_in = false;
    VECTOR_EACH (pool, &pools->all) {
        if (pool->members_bytes && is_worth_reading(pool))
            poll_pool(pools, pool, spacing_ns);
        pool->members_bytes = 0;
    }
    if (pools->has_sudden_end || clock_ns(CLOCK_MONOTONIC) - pools->counted_ns >= COUNTING_NS)
        pools_count_kills(pools);
}

// A cgroup may be removed as soon as its process has ended, and the node's count must then do.
static uint64_t new_kills_in(struct pools *pools, size_t n, uint64_t on_node)
{
    struct kill_counter *counter = &pools->counters.items[n];
    uint64_t before = counter->count;
    if (counter->is_gone)
        return 0;
    counter->is_gone = !cgroup_read_kills(numbering_key(&pools->own_folders, n),
                                          pools->mount.source, &counter->count);
    return counter->is_gone ? on_node : counter->count - MIN(before, counter->count);
}

void pools_count_kills(struct pools *pools)
{
    uint64_t start_ns = clock_ns(CLOCK_MONOTONIC), node_kills = read_node_kills(pools);
    uint64_t on_node = node_kills - MIN(node_kills, pools->node_kills), in_cgroups = 0;
    for (size_t n = 0; n < pools->counters.count; n++)
        in_cgroups += new_kills_in(pools, n, on_node);
    struct raw_kills kills = {.in_cgroups = MIN(in_cgroups, UINT16_MAX),
                              .on_node = MIN(on_node, UINT16_MAX),
                              .from_ns = pools->counted_ns,
                              .to_ns = clock_ns(CLOCK_MONOTONIC)};
    if (in_cgroups || on_node)
        JOURNAL_ADD(pools->journal, RAW_KILLS, &kills);
    pools->node_kills = node_kills;
    pools->counted_ns = start_ns;
    pools->has_sudden_end = false;
}
