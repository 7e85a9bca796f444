#include "base/file.h"
#include "support/unit.h"

#include <sys/stat.h>

TEST(reads_back_every_byte)
{
    static char bytes[200000];
    AUTO_TEXT struct text text = {0};
    for (size_t i = 0; i < sizeof bytes; i++)
        bytes[i] = (char)seeded_below(256);
    assert_succeeds(file_write("a file", bytes, sizeof bytes));
    text_add(&text, "<");
    assert_succeeds(file_read("a file", sizeof bytes, &text));
    assert_int_equal(text.length, 1 + sizeof bytes);
    assert_memory_equal(text.bytes + 1, bytes, sizeof bytes);
}

TEST(overwrites_with_nothing)
{
    AUTO_TEXT struct text text = {0};
    assert_succeeds(file_write("file", "old", 3));
    assert_succeeds(file_write("file", NULL, 0));
    assert_succeeds(file_read("file", 0, &text));
    assert_int_equal(text.length, 0);
}

TEST(keeps_to_the_limit_even_where_the_size_is_unknown)
{
    AUTO_TEXT struct text text = {0};
    assert_succeeds(file_write("file", "four", 4));
    assert_refused(file_read("file", 3, &text), "file: it is longer than 3 bytes");
    assert_int_equal(text.length, 0);
    assert_succeeds(file_read("/proc/self/comm", 100, &text));
    assert_string_equal(text_string(&text), "file_test\n");
    assert_refused(file_read("/proc/self/comm", 3, &text), "longer than 3 bytes");
}

TEST(refuses_what_is_no_regular_file_without_waiting)
{
    AUTO_TEXT struct text text = {0};
    assert_int_equal(mkfifo("fifo", 0600), 0);
    assert_refused(file_read("fifo", 100, &text), "fifo: it is not a regular file");
    assert_refused(file_read(".", 100, &text), "not a regular file");
    assert_refused(file_read("/dev/zero", 100, &text), "not a regular file");
    assert_refused(file_read("missing", 100, &text), "cannot read missing: No such file");
}

TEST(reports_a_failed_write)
{
    static const char large[1 << 20];
    assert_refused(file_write("no/folder", "x", 1), "cannot write no/folder: No such file");
    assert_refused(file_write("/dev/full", "x", 1), "No space left");
    assert_refused(file_write("/dev/full", large, sizeof large), "No space left");
}

TEST(finds_the_last_part_of_a_path)
{
    assert_string_equal(path_last_part("/usr/bin/lmp"), "lmp");
    assert_string_equal(path_last_part("lmp"), "lmp");
    assert_string_equal(path_last_part("bin/"), "");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        IN_SCRATCH_FOLDER(reads_back_every_byte),
        IN_SCRATCH_FOLDER(overwrites_with_nothing),
        IN_SCRATCH_FOLDER(keeps_to_the_limit_even_where_the_size_is_unknown),
        IN_SCRATCH_FOLDER(refuses_what_is_no_regular_file_without_waiting),
        IN_SCRATCH_FOLDER(reports_a_failed_write),
        IN_SCRATCH_FOLDER(finds_the_last_part_of_a_path),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
