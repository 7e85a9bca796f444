#include "base/units.h"
#include "support/unit.h"

#include <math.h>

TEST(reads_times)
{
    const struct {
        const char *words;
        double seconds;
    } cases[] = {{"0", 0},     {"90", 90},    {"1.5s", 1.5}, {".5", 0.5},   {"250ms", 0.25},
                 {"10m", 600}, {"2min", 120}, {"2H", 7200},  {"1e3", 1000}, {" 3 s\r\n", 3}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        double seconds = -1;
        assert_succeeds(seconds_parse(cases[i].words, &seconds));
        assert_true(fabs(seconds - cases[i].seconds) < 1e-12);
    }
}

TEST(refuses_what_is_no_time)
{
    const char *bad[] = {"",     " ",   "s",  "-1",    "nan",  "inf",  "1e10",
                         "1e9h", "1,5", "1d", "1m30s", "1s 2", "1:30", "1minutesandmore"};
    for (size_t i = 0; i < COUNT_OF(bad); i++) {
        double seconds;
        AUTO_FREE char *message = string_format("'%s' is not a time", bad[i]);
        assert_refused(seconds_parse(bad[i], &seconds), message);
    }
}

TEST(gives_only_usable_times_when_fuzzed)
{
    int accepted = 0;
    for (int trial = 0; trial < 20000; trial++) {
        AUTO_FREE char *words = seeded_mutation("12.5 ms", "0123456789.-+ emsinfah");
        double seconds = NAN;
        AUTO_ERROR struct error *error = seconds_parse(words, &seconds);
        accepted += !error;
        assert_true(error || (seconds >= 0 && seconds * 1e9 < (double)INT64_MAX));
    }
    assert_in_range(accepted, 1000, 19000);
}

TEST(reads_sizes)
{
    const struct {
        const char *words;
        uint64_t bytes;
    } cases[] = {{"0", 0},
                 {"4096", 4096},
                 {"64B", 64},
                 {"512K", 524288},
                 {"512kb", 524288},
                 {"1.5M", 1572864},
                 {"1e6", 1000000},
                 {"2GiB", 2147483648},
                 {"1t", 1099511627776},
                 {" 3 KiB\r\n", 3072}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        uint64_t bytes = 1;
        assert_succeeds(bytes_parse(cases[i].words, &bytes));
        assert_int_equal(bytes, cases[i].bytes);
    }
}

TEST(refuses_what_is_no_size)
{
    const char *bad[] = {"",      "K",    "-1",  "nan",  "inf",  "1e30",
                         "9000T", "1,5M", "10s", "1K 2", "1M1K", "1kilobytesandmore"};
    for (size_t i = 0; i < COUNT_OF(bad); i++) {
        uint64_t bytes;
        AUTO_FREE char *message = string_format("'%s' is not a size", bad[i]);
        assert_refused(bytes_parse(bad[i], &bytes), message);
    }
}

TEST(gives_only_usable_sizes_when_fuzzed)
{
    int accepted = 0;
    for (int trial = 0; trial < 20000; trial++) {
        AUTO_FREE char *words = seeded_mutation("512.5 KiB", "0123456789.-+ eKMGTiBnfa");
        uint64_t bytes = UINT64_MAX;
        AUTO_ERROR struct error *error = bytes_parse(words, &bytes);
        accepted += !error;
        assert_true(error ? bytes == UINT64_MAX : bytes <= UINT64_C(1) << 53);
    }
    assert_in_range(accepted, 1000, 19000);
}

TEST(writes_times_with_three_digits)
{
    assert_string_equal(format_seconds(0).text, "0 s");
    assert_string_equal(format_seconds(850e-6).text, "850 us");
    assert_string_equal(format_seconds(999.6e-6).text, "1.00 ms");
    assert_string_equal(format_seconds(0.01234).text, "12.3 ms");
    assert_string_equal(format_seconds(0.9996).text, "1.00 s");
    assert_string_equal(format_seconds(9.996).text, "10.0 s");
    assert_string_equal(format_seconds(99.96).text, "100 s");
    assert_string_equal(format_seconds(1234.4).text, "1234 s");
}

TEST(writes_sizes_in_binary_units)
{
    assert_string_equal(format_bytes(0).text, "0 B");
    assert_string_equal(format_bytes(1023).text, "1023 B");
    assert_string_equal(format_bytes(-122880).text, "-120 KiB");
    assert_string_equal(format_bytes(1536).text, "1.50 KiB");
    assert_string_equal(format_bytes((1 << 20) - 1).text, "1.00 MiB");
    assert_string_equal(format_bytes(240 << 20).text, "240 MiB");
    assert_string_equal(format_bytes(0x1p64).text, "16384 PiB");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(reads_times),
        cmocka_unit_test(refuses_what_is_no_time),
        cmocka_unit_test(gives_only_usable_times_when_fuzzed),
        cmocka_unit_test(reads_sizes),
        cmocka_unit_test(refuses_what_is_no_size),
        cmocka_unit_test(gives_only_usable_sizes_when_fuzzed),
        cmocka_unit_test(writes_times_with_three_digits),
        cmocka_unit_test(writes_sizes_in_binary_units),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
