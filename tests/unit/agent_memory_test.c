// The agent's reading of the kernel's files, from files of the same form in the working folder.
#include "agent/parts.h"
#include "agent/pools.h"
#include "base/clock.h"
#include "base/file.h"
#include "support/unit.h"

#include <sys/stat.h>

#define MIB UINT64_C(1048576)

#define V1_MOUNTS                                                       \
    "46 36 0:42 / /cg/unified rw - cgroup2 cgroup2 rw\n"                \
    "37 36 0:33 / /cg/cpu rw shared:9 - cgroup cgroup rw,cpu,cpuacct\n" \
    "40 36 0:36 / /cg/memory rw shared:12 - cgroup cgroup rw,memory\n"
#define V2_MOUNTS \
    "25 1 8:1 / / rw - ext4 /dev/sda1 rw\n30 25 0:26 / /c\\040g rw - cgroup2 none rw\n"

struct node {
    struct journal journal;
    struct pools pools;
    uint64_t rss_bytes;
};

static void node_deinit(struct node *node)
{
    pools_deinit(&node->pools);
    journal_deinit(&node->journal);
}

// With 1 GiB of memory, and a process 7.
static void node_init(struct node *node, const char *mounts, const char *membership)
{
    node->rss_bytes = 0;
    scratch_put("proc/self/mountinfo", mounts);
    scratch_put("proc/7/cgroup", membership);
    scratch_put("proc/7/statm", "100 50 0\n");
    scratch_put("proc/vmstat", "pgfault 9\noom_kill 40\n");
    assert_succeeds(journal_init(&node->journal, "."));
    node->journal.agent.memory_bytes = 1024 * MIB;
    pools_init(&node->pools, &node->journal, ".");
}

static struct raw_usage polled(struct node *node)
{
    uint32_t pool = pools_place(&node->pools, 7);
    pools_note_member(&node->pools, pool, node->rss_bytes += MIB);
    pools_poll(&node->pools, 0);
    return node->pools.all.items[pool - 1].usage;
}

static struct raw_kills last_kills(struct node *node)
{
    struct raw_kills kills = {0};
    pools_count_kills(&node->pools);
    VECTOR_EACH (page, &node->journal.last_pages)
        if (page->table == RAW_KILLS)
            memcpy(&kills, page->items + (page->count - 1) * sizeof kills, sizeof kills);
    return kills;
}

TEST(version_1_has_the_limit_above_and_the_kills_below)
{
    AUTO(node_deinit) struct node node;
    scratch_put("cg/memory/memory.limit_in_bytes", "9223372036854771712\n");
    scratch_put("cg/memory/job/memory.limit_in_bytes", "104857600\n");
    scratch_put("cg/memory/job/memory.usage_in_bytes", "83886080\n");
    scratch_put("cg/memory/job/memory.stat", "inactive_file 5\ntotal_shmem 7\ntotal_inactive_file "
                                             "10485760\ntotal_active_file 20971520\n");
    scratch_put("cg/memory/job/step/memory.limit_in_bytes", "104857600\n");
    scratch_put("cg/memory/job/step/task/memory.limit_in_bytes", "9223372036854771712\n");
    scratch_put("cg/memory/job/step/task/memory.oom_control", "oom_kill_disable 0\noom_kill 3\n");
    node_init(&node, V1_MOUNTS, "5:cpu,cpuacct:/\n4:memory:/job/step/task\n0::/\n");
    struct raw_usage usage = polled(&node);
    assert_int_equal(usage.source, RAW_LIMIT_CGROUP_V1);
    assert_int_equal(usage.limit_bytes, 100 * MIB);
    assert_int_equal(usage.used_bytes, 50 * MIB);
    assert_true(usage.counts_kills);
    assert_int_equal(last_kills(&node).to_ns, 0);
    scratch_put("cg/memory/job/step/task/memory.oom_control", "oom_kill_disable 0\noom_kill 4\n");
    assert_int_equal(last_kills(&node).in_cgroups, 1);
}

TEST(version_2_tells_its_own_kills_from_a_strangers)
{
    AUTO(node_deinit) struct node node;
    scratch_put("c g/job/memory.max", "209715200\n");
    scratch_put("c g/job/step/memory.max", "104857600\n");
    scratch_put("c g/job/step/memory.current", "83886080\n");
    scratch_put(
        "c g/job/step/memory.stat",
        "shmem 7\ninactive_file 10485760\nactive_file 20971520\nslab_reclaimable 1048576\n");
    scratch_put("c g/job/step/user/memory.max", "max\n");
    scratch_put("c g/job/step/user/memory.events", "oom 5\noom_kill 0\noom_group_kill 9\n");
    node_init(&node, V2_MOUNTS, "0::/job/step/user/task\n");
    struct raw_usage usage = polled(&node);
    assert_int_equal(usage.source, RAW_LIMIT_CGROUP_V2);
    assert_int_equal(usage.limit_bytes, 100 * MIB);
    assert_int_equal(usage.used_bytes, 49 * MIB);
    assert_false(node.pools.is_closing_in);

    scratch_put("c g/job/step/memory.current", "131072000\n");
    polled(&node);
    assert_true(node.pools.is_closing_in);
    assert_true(node.pools.longest_pause_ns <= 100 * MILLISECOND_NS);
    polled(&node);
    assert_false(node.pools.is_closing_in);

    scratch_put("proc/vmstat", "oom_kill 42\n");
    struct raw_kills kills = last_kills(&node);
    assert_true(kills.on_node == 2 && !kills.in_cgroups);
    scratch_put("proc/vmstat", "oom_kill 43\n");
    scratch_put("c g/job/step/user/memory.events", ""); // Removed with its task.
    assert_int_equal(last_kills(&node).in_cgroups, 1);
}

TEST(a_limit_above_the_nodes_memory_is_none)
{
    AUTO(node_deinit) struct node node;
    scratch_put("c g/job/memory.max", "2147483648\n");
    scratch_put("proc/meminfo", "MemTotal: 1048576 kB\nMemFree: 1 kB\nMemAvailable:   786432 kB\n");
    node_init(&node, V2_MOUNTS, "0::/job\n");
    struct raw_usage usage = polled(&node);
    assert_int_equal(usage.source, RAW_LIMIT_NODE);
    assert_int_equal(usage.limit_bytes, 1024 * MIB);
    assert_int_equal(usage.used_bytes, 256 * MIB);
    assert_false(usage.counts_kills);
    assert_int_equal(pools_place(&node.pools, 8), 0);
}

TEST(a_container_sees_its_own_cgroup_as_the_top)
{
    AUTO(node_deinit) struct node node;
    scratch_put("cg/memory.limit_in_bytes", "209715200\n");
    scratch_put("cg/memory.stat", "hierarchical_memory_limit 104857600\n");
    node_init(&node, "1 2 0:3 /pods/a /cg ro - cgroup cgroup rw,memory\n", "4:memory:/pods/a\n");
    assert_int_equal(polled(&node).limit_bytes, 100 * MIB);
    scratch_put("proc/7/cgroup", "4:memory:/pods/ab\n");
    assert_int_equal(polled(&node).source, RAW_LIMIT_NODE);
}

TEST(the_ring_has_the_last_minute_and_stays_small)
{
    AUTO(journal_deinit) struct journal journal;
    assert_succeeds(journal_init(&journal, "."));
    enum { PER_SECOND = 10, COUNT = 1000 * PER_SECOND, RECENT = RAW_RECENT_S * PER_SECOND };
    for (uint64_t n = 0; n < COUNT; n++)
        journal_add_recent_poll(&journal, (struct raw_poll){.at_ns = n * SECOND_NS / PER_SECOND});
    assert_succeeds(journal_flush(&journal));
    AUTO_TEXT struct text bytes = {0};
    assert_succeeds(file_read(journal.file.path, 10 * RAW_PAGE_BYTES, &bytes));
    size_t recent = 0;
    for (size_t at = RAW_PAGE_BYTES; at < bytes.length; at += RAW_PAGE_BYTES) {
        const struct raw_page *page = (const void *)(bytes.bytes + at);
        const struct raw_poll *polls = (const void *)page->items;
        for (size_t n = 0; n < page->count; n++)
            recent += raw_is_sealed(&polls[n], RAW_POLL_FIXED) &&
                      polls[n].at_ns >= (COUNT - RECENT) * SECOND_NS / PER_SECOND;
    }
    assert_int_equal(recent, RECENT);
}

static const char smaps[] =
    "1000-3000 r-xp 00001000 08:01 12    /opt/my code/app\nRss: 8 kB\nVmFlags: rd ex\n"
    "10000-20000 rw-p 00000000 00:00 0   [heap]\nRss: 40 kB\nSwap: 4 kB\nSwapPss: 9 kB\n"
    "10000-20000 rw-p 00000000 00:00 0   [heap]\nRss: 64 kB\n"
    "20000-30000 rw-p 00000000 00:00 0 \nRss: 64 kB\nVmFlags: rd wr mr\n"
    "30000-40000 rw-p 00000000 00:00 0 \nRss: 12 kB\nVmFlags: rd wr nr dd\n"
    "40000-50000 rw-s 00000000 00:01 3   /SYSV00000000 (deleted)\nRss: 16 kB\n"
    "50000-60000 rw-s 00000000 08:01 4   /run.assay.d/n1.effffffc.77.raw\nRss: 20 kB\n"
    "60000-70000 r--s 00000000 08:01 5   /mesh.bin\nRss: 24 kB\n"
    "70000-80000 ---p 00000000 00:00 0 \nRss: 0 kB\n"
    "80000-90000 rw-p 00000000 00:00 0   [stack]\nRss: 28 kB\n";

// Gives what the mappings had resident. A quarter of the fourth above is the program's own.
static uint64_t share_out(char *text, struct raw_survey *survey)
{
    AUTO(mappings_deinit) struct mappings mappings = smaps_parse(text);
    AUTO(parts_deinit) struct parts parts = {0};
    *VECTOR_ADD(&parts.claims) = (struct claim){0x24000, 0x28000, .part = RAW_PART_MAPPED};
    parts_count(&parts, &mappings, &(struct pagemap){-1, 4096, 1000});
    *survey = parts.survey;
    uint64_t bytes = 0;
    VECTOR_EACH (mapping, &mappings.all)
        bytes += mapping->resident_bytes;
    return bytes;
}

TEST(each_mapping_goes_to_its_part)
{
    static const uint64_t kib[RAW_PART_COUNT] = {
        [RAW_PART_ALLOCATOR] = 88, [RAW_PART_MAPPED] = 16, [RAW_PART_SHARED] = 16,
        [RAW_PART_FILES] = 24,     [RAW_PART_STACKS] = 28, [RAW_PART_CODE] = 8,
        [RAW_PART_ASSAY] = 32};
    AUTO_FREE char *text = string_copy(smaps);
    struct raw_survey survey;
    share_out(text, &survey);
    for (int part = 0; part < RAW_PART_COUNT; part++)
        assert_int_equal(survey.resident_bytes[part], 1024 * kib[part]);
    assert_int_equal(survey.absent_bytes, 20 * 1024);
}

TEST(mutated_files_give_only_sound_values)
{
    for (int i = 0; i < 3000; i++) {
        AUTO_FREE char *text = seeded_mutation(smaps, "0123456789f-: \n/");
        struct raw_survey survey;
        uint64_t bytes = share_out(text, &survey);
        for (int part = 0; part < RAW_PART_COUNT; part++)
            bytes -= survey.resident_bytes[part];
        assert_int_equal(bytes, 0);

        AUTO_FREE char *mounts = seeded_mutation(i % 2 ? V1_MOUNTS : V2_MOUNTS, " -,\\07\n");
        AUTO_FREE char *membership = seeded_mutation("4:memory:/a/b\n0::/a\n", ":/.,\n");
        AUTO(cgroup_mount_deinit) struct cgroup_mount mount = cgroup_mount_parse(mounts, "./none");
        AUTO(cgroup_place_deinit)
        struct cgroup_place place = cgroup_place_find(&mount, membership, MIB);
        assert_int_equal(!mount.source, !mount.folder);
        assert_int_equal(place.limit_bytes, MIB);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        IN_SCRATCH_FOLDER(version_1_has_the_limit_above_and_the_kills_below),
        IN_SCRATCH_FOLDER(version_2_tells_its_own_kills_from_a_strangers),
        IN_SCRATCH_FOLDER(a_limit_above_the_nodes_memory_is_none),
        IN_SCRATCH_FOLDER(a_container_sees_its_own_cgroup_as_the_top),
        IN_SCRATCH_FOLDER(the_ring_has_the_last_minute_and_stays_small),
        cmocka_unit_test(each_mapping_goes_to_its_part),
        IN_SCRATCH_FOLDER(mutated_files_give_only_sound_values),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
