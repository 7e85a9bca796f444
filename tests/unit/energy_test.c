#include "agent/energy.h"

#include "base/text.h"
#include "support/unit.h"

#include <unistd.h>

static void put_zone(const char *zone, const char *name, const char *energy_uj)
{
    const char *files[][2] = {
        {"name", name}, {"energy_uj", energy_uj}, {"max_energy_range_uj", "262143328850\n"}};
    for (size_t i = 0; i < COUNT_OF(files); i++) {
        AUTO_FREE char *path = string_format("class/powercap/%s/%s", zone, files[i][0]);
        scratch_put(path, files[i][1]);
    }
}

static void put_two_packages(const char *first_uj, const char *others_uj)
{
    put_zone("intel-rapl:0", "package-0\n", first_uj);
    put_zone("intel-rapl:0:0", "core\n", others_uj);
    put_zone("intel-rapl:0:1", "dram\n", others_uj);
    put_zone("intel-rapl:1", "package-1-die-0\n", others_uj);
    put_zone("intel-rapl:2", "psys\n", others_uj);
    put_zone("intel-rapl-mmio:0", "package-0\n", others_uj);
}

TEST(rapl_counts_packages_and_memory_once_and_goes_round)
{
    AUTO(energy_meter_deinit) struct energy_meter meter;
    put_two_packages("262143328000\n", "1000\n");
    energy_meter_init(&meter, ".", 10);
    put_two_packages("150\n", "1007\n");
    energy_meter_read(&meter, 20);
    put_two_packages("", "1010\n");
    energy_meter_read(&meter, 30);
    put_two_packages("250\n", "1010\n");
    energy_meter_read(&meter, 40);
    assert_int_equal(meter.used.source, RAW_ENERGY_RAPL);
    assert_int_equal(meter.used.time_ns, 30);
    assert_int_equal(meter.used.used_uj[RAW_ENERGY_CPU], 850 + 250 + 10);
    assert_int_equal(meter.used.used_uj[RAW_ENERGY_MEMORY], 10);
}

TEST(crays_counters_come_first)
{
    AUTO(energy_meter_deinit) struct energy_meter meter;
    put_two_packages("0\n", "0\n");
    scratch_put("cray/pm_counters/energy", "5000 J 1700000000000000 us\n");
    scratch_put("cray/pm_counters/cpu_energy", "3000 J\n");
    energy_meter_init(&meter, ".", 0);
    scratch_put("cray/pm_counters/energy", "5400 J 1700000001000000 us\n");
    scratch_put("cray/pm_counters/cpu_energy", "2 J\n"); // It was reset.
    energy_meter_read(&meter, 1);
    assert_int_equal(meter.used.source, RAW_ENERGY_CRAY);
    assert_int_equal(meter.used.used_uj[RAW_ENERGY_NODE], 400000000);
    assert_int_equal(meter.used.used_uj[RAW_ENERGY_CPU], 0);
}

TEST(one_unreadable_package_leaves_the_node_unmeasured)
{
    AUTO(energy_meter_deinit) struct energy_meter meter;
    energy_meter_init(&meter, ".", 0);
    assert_int_equal(meter.used.source, RAW_ENERGY_NONE);
    put_two_packages("1\n", "1\n");
    assert_int_equal(unlink("class/powercap/intel-rapl:1/energy_uj"), 0);
    energy_meter_init(&meter, ".", 0);
    assert_int_equal(meter.used.source, RAW_ENERGY_FORBIDDEN);
    assert_int_equal(meter.counters.count, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        IN_SCRATCH_FOLDER(rapl_counts_packages_and_memory_once_and_goes_round),
        IN_SCRATCH_FOLDER(crays_counters_come_first),
        IN_SCRATCH_FOLDER(one_unreadable_package_leaves_the_node_unmeasured),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
