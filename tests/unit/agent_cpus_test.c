// The agent's reading of CPUs and quotas, from files of the kernel's form in the working folder.
#include "agent/cpus.h"
#include "support/unit.h"

#define V1_MOUNTS                                                       \
    "37 36 0:33 / /cg/cpu rw shared:9 - cgroup cgroup rw,cpu,cpuacct\n" \
    "39 36 0:35 / /cg/cpuset rw - cgroup cgroup rw,cpuset\n"
#define V2_MOUNTS "30 25 0:26 / /cg rw - cgroup2 none rw\n"
#define STAT                                                               \
    "cpu  9 9 9 9 9 9 9 9 0 0\ncpu0 10 0 0 10 0 0 0 0 0 0\ncpu1 0 0 0 0\n" \
    "cpu2 4294967290 0 0 5 0 0 0 0 0 0\ncpu5 0 0 0 0 0 0 0 0 0 0\nintr 7\n"

struct node {
    struct journal journal;
    struct cpus cpus;
};

static void node_deinit(struct node *node)
{
    cpus_deinit(&node->cpus);
    journal_deinit(&node->journal);
}

// CPUs 0 and 2 are siblings on one socket, 1 is on another, and 5 tells nothing.
static void node_init(struct node *node, const char *mounts, const char *membership)
{
    scratch_put("proc/stat", STAT);
    scratch_put("proc/self/mountinfo", mounts);
    scratch_put("proc/self/cgroup", membership);
    for (int cpu = 0; cpu < 3; cpu++) {
        AUTO_FREE char *siblings =
            string_format("sys/devices/system/cpu/cpu%d/topology/thread_siblings_list", cpu);
        AUTO_FREE char *socket =
            string_format("sys/devices/system/cpu/cpu%d/topology/physical_package_id", cpu);
        scratch_put(siblings, cpu == 1 ? "1\n" : "0,2\n");
        scratch_put(socket, cpu == 1 ? "1\n" : "0\n");
    }
    assert_succeeds(journal_init(&node->journal, "."));
    cpus_init(&node->cpus, &node->journal, ".");
}

static const struct raw_cpu *recorded(struct node *node, int pid)
{
    cpus_record(&node->cpus, &node->journal, pid);
    const struct raw_page *page = node->journal.last_pages.items;
    assert_int_equal(page->count % 4, 0);
    return (const struct raw_cpu *)page->items + page->count - 4;
}

TEST(cores_sockets_and_busy_time_are_read)
{
    AUTO(node_deinit) struct node node;
    node_init(&node, "", "");
    scratch_put("proc/stat", "cpu  0\ncpu0 30 1 2 70 7 3 4 5 9 9\ncpu1 0 0 0 0\n"
                             "cpu2 4294967300 0 0 5 0 0 0 0 0 0\ncpu3 1 1\ncpu5 0 0 0 8\n");
    const struct raw_cpu *cpus = recorded(&node, 0);
    const int expected[4][5] = {
        {0, 0, 0, 35, 102}, {1, 1, 1, 0, 0}, {2, 0, 0, 10, 10}, {5, -1, -1, 0, 8}};
    for (size_t i = 0; i < COUNT_OF(expected); i++) {
        const int found[] = {cpus[i].cpu, cpus[i].core, cpus[i].socket, (int)cpus[i].busy_ticks,
                             (int)cpus[i].all_ticks};
        assert_memory_equal(found, expected[i], sizeof found);
        assert_true(cpus[i].is_in_cpuset);
    }
    assert_int_equal(node.journal.agent.quota.period_us, 0);
}

TEST(version_2_gives_the_nearest_cpuset_and_the_tightest_quota)
{
    AUTO(node_deinit) struct node node;
    node_init(&node, V2_MOUNTS, "0::/job/agent\n");
    scratch_put("proc/7/cgroup", "0::/job/step/task\n");
    scratch_put("cg/cpuset.cpus.effective", "0-5\n");
    scratch_put("cg/job/cpuset.cpus.effective", "0,2\n");
    scratch_put("cg/job/cpu.max", "400000 100000\n");
    scratch_put("cg/job/step/cpu.max", "75000 50000\n");
    scratch_put("cg/job/step/cpu.stat", "usage_usec 5\nnr_periods 100\nnr_throttled 10\n");
    scratch_put("cg/job/step/task/cpu.max", "max 100000\n");
    const struct raw_cpu *cpus = recorded(&node, 7);
    assert_true(cpus[0].is_in_cpuset && !cpus[1].is_in_cpuset && cpus[2].is_in_cpuset);
    scratch_put("cg/job/step/cpu.stat", "usage_usec 5\nnr_periods 140\nnr_throttled 40\n");
    recorded(&node, 0);
    const struct raw_quota expected = {75000, 50000, 40, 30};
    assert_memory_equal(&node.journal.agent.quota, &expected, sizeof expected);
    scratch_put("cg/job/step/cpu.max", ""); // As when the cgroup has been removed.
    recorded(&node, 0);
    assert_memory_equal(&node.journal.agent.quota, &expected, sizeof expected);
}

TEST(version_1_has_a_hierarchy_for_each)
{
    AUTO(node_deinit) struct node node;
    node_init(&node, V1_MOUNTS, "3:cpuset:/set\n1:cpu,cpuacct:/docker\n");
    scratch_put("cg/cpuset/set/cpuset.effective_cpus", "1\n");
    scratch_put("cg/cpu/cpu.cfs_quota_us", "-1\n");
    scratch_put("cg/cpu/cpu.cfs_period_us", "100000\n");
    scratch_put("cg/cpu/docker/cpu.cfs_quota_us", "50000\n");
    scratch_put("cg/cpu/docker/cpu.cfs_period_us", "100000\n");
    const struct raw_cpu *cpus = recorded(&node, 0);
    assert_true(!cpus[0].is_in_cpuset && cpus[1].is_in_cpuset);
    assert_int_equal(node.journal.agent.quota.quota_us, 50000);
    assert_int_equal(node.journal.agent.quota.period_us, 100000);
}

TEST(garbled_files_give_no_more_cpus_than_lines)
{
    AUTO(node_deinit) struct node node;
    node_init(&node, V2_MOUNTS, "0::/\n");
    for (int round = 0; round < 200; round++) {
        AUTO_FREE char *stat = seeded_mutation(STAT, "cpu0123456789 -\n");
        AUTO_FREE char *limit = seeded_mutation("75000 50000\n", "max0123456789 -\n");
        scratch_put("proc/stat", stat);
        scratch_put("cg/cpu.max", limit);
        scratch_put("cg/cpuset.cpus.effective", limit);
        AUTO(cpus_deinit) struct cpus cpus;
        cpus_init(&cpus, &node.journal, ".");
        cpus_record(&cpus, &node.journal, 0);
        assert_in_range(cpus.online.count, 0, 5);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        IN_SCRATCH_FOLDER(cores_sockets_and_busy_time_are_read),
        IN_SCRATCH_FOLDER(version_2_gives_the_nearest_cpuset_and_the_tightest_quota),
        IN_SCRATCH_FOLDER(version_1_has_a_hierarchy_for_each),
        IN_SCRATCH_FOLDER(garbled_files_give_no_more_cpus_than_lines),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
