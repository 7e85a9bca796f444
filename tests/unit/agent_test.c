#include "agent/journal.h"
#include "agent/proc.h"
#include "agent/process_file.h"
#include "base/clock.h"
#include "base/file.h"
#include "support/unit.h"

#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

TEST(reads_a_zombie_with_an_awkward_name)
{
    uint64_t before_ns = clock_ns(CLOCK_MONOTONIC);
    pid_t child = fork();
    if (child == 0) {
        prctl(PR_SET_NAME, "a) R 1 (b");
        _exit(42);
    }
    siginfo_t info;
    waitid(P_PID, child, &info, WEXITED | WNOWAIT);
    struct proc_stat stat;
    assert_true(proc_stat_read(child, &stat));
    assert_string_equal(stat.name, "a) R 1 (b");
    assert_int_equal(stat.parent, getpid());
    assert_int_equal(stat.wait_status, W_EXITCODE(42, 0));
    assert_in_range(proc_start_ns(&stat), before_ns - SECOND_NS, clock_ns(CLOCK_MONOTONIC));
    waitpid(child, NULL, 0);
    assert_false(proc_stat_read(child, &stat));
}

TEST(a_process_lives_on_while_it_has_threads)
{
    assert_false(proc_status_parse("Name:\tx\nState:\tZ (zombie)\nThreads:\t2\n").has_ended);
    assert_true(proc_status_parse("Name:\tx\nState:\tZ (zombie)\nThreads:\t1\n").has_ended);
    struct proc_status status = proc_status_parse("Name:\tx\nVmHWM:\t  8 kB\nVmRSS:\t  4 kB\n");
    assert_int_equal(status.peak_rss_bytes, 8192);
    assert_int_equal(status.rss_bytes, 4096);
}

TEST(a_later_process_with_the_same_pid_is_not_the_owner)
{
    struct raw_owner owner;
    char host[RAW_HOST_BYTES];
    owner_init(&owner, host);
    assert_true(owner_is_alive(&owner, host, 0));
    owner.start_ticks++;
    assert_false(owner_is_alive(&owner, host, clock_ns(CLOCK_REALTIME)));
}

TEST(reads_the_name_of_a_raw_file)
{
    struct process_name name;
    assert_true(process_name_parse("n1.example.effffffc.77.raw", &name));
    assert_int_equal(name.pid_namespace, 4026531836);
    assert_int_equal(name.pid, 77);
    assert_false(process_name_parse("n1.12.agent.raw", &name));
    assert_false(process_name_parse("77.raw", &name));
}

TEST(mutated_text_gives_only_sound_values)
{
    for (int i = 0; i < 5000; i++) {
        AUTO_FREE char *file = seeded_mutation("n1.effffffc.214748364.raw", "0123456789.-");
        AUTO_FREE char *line = seeded_mutation(
            "7 (a name that is long) S 1 7 7 0 -1 4 1 0 0 0 0 0 0 0 20 0 1 0 99 5", "() Z9");
        AUTO_FREE char *lines = seeded_mutation("\nState:\tS\nVmRSS:\t4 kB\nThreads:\t1", "\n\t:9");
        struct process_name name;
        struct proc_stat stat;
        assert_true(!process_name_parse(file, &name) || name.pid > 0);
        assert_true(!proc_stat_parse(line, &stat) || strlen(stat.name) < sizeof stat.name);
        assert_int_equal(proc_status_parse(lines).rss_bytes % 1024, 0);
    }
}

static size_t read_pages(const char *path, struct text *out)
{
    assert_succeeds(file_read(path, 1 << 20, out));
    return out->length / RAW_PAGE_BYTES;
}

TEST(a_page_keeps_its_place_when_the_file_is_taken_over)
{
    struct raw_page page = {.magic = RAW_MAGIC, .record = 5, .item_bytes = 1};
    for (page.count = 1; page.count <= 2; page.count++) {
        AUTO_PAGE_FILE struct page_file file;
        assert_succeeds(page_file_init(&file, "file"));
        for (uint32_t i = 0; i < 2; i++) {
            page.number = (i + page.count) % 2;
            raw_seal(&page, RAW_PAGE_FIXED);
            assert_succeeds(page_file_put(&file, &page));
        }
    }
    AUTO_TEXT struct text bytes = {0};
    assert_int_equal(read_pages("file", &bytes), 2);
    const struct raw_page *pages = (const void *)bytes.bytes;
    assert_int_equal(pages[0].number, 1);
    assert_int_equal(pages[0].count + pages[1].count, 4);
}

TEST(the_journal_keeps_every_item_across_pages)
{
    AUTO(journal_deinit) struct journal journal;
    assert_succeeds(journal_init(&journal, "."));
    for (uint64_t i = 0; i < 1000; i++) {
        JOURNAL_ADD(&journal, RAW_POLLS, &(struct raw_poll){.at_ns = i});
        if (i % 333 == 0)
            assert_succeeds(journal_flush(&journal));
    }
    AUTO_TEXT struct text bytes = {0};
    struct raw_agent head;
    assert_true(journal_read_agent(journal.file.path, &head));
    assert_int_equal(read_pages(journal.file.path, &bytes), head.page_count);
    size_t total = 0;
    for (size_t n = 0; n < head.page_count; n++) {
        const struct raw_page *page = (const struct raw_page *)(const void *)bytes.bytes + n;
        const struct raw_poll *polls = (const void *)page->items;
        for (size_t i = 0; page->table == RAW_POLLS && i < page->count; i++, total++) {
            assert_true(raw_is_sealed(&polls[i], RAW_POLL_FIXED));
            assert_int_equal(polls[i].at_ns, page->first + i);
        }
    }
    assert_int_equal(total, 1000);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(reads_a_zombie_with_an_awkward_name),
        cmocka_unit_test(a_process_lives_on_while_it_has_threads),
        cmocka_unit_test(a_later_process_with_the_same_pid_is_not_the_owner),
        cmocka_unit_test(reads_the_name_of_a_raw_file),
        cmocka_unit_test(mutated_text_gives_only_sound_values),
        IN_SCRATCH_FOLDER(a_page_keeps_its_place_when_the_file_is_taken_over),
        IN_SCRATCH_FOLDER(the_journal_keeps_every_item_across_pages),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
