#include "base/memory.h"
#include "base/pair_map.h"
#include "support/unit.h"

TEST(agrees_with_an_array_as_keys_come_and_go)
{
    enum { SIDE = 40 };
    uint64_t values[SIDE][SIDE] = {0};
    size_t count = 0;
    AUTO(pair_map_deinit) struct pair_map map = {0};
    for (uint64_t step = 1; step < 50000; step++) {
        size_t first = seeded_below(SIDE), second = seeded_below(SIDE);
        uint64_t *value = &values[first][second];
        assert_int_equal(pair_map_get(&map, first << 40, second), *value);
        count -= *value != 0;
        if (seeded_below(2)) {
            assert_int_equal(pair_map_remove(&map, first << 40, second), *value);
            *value = 0;
        } else {
            pair_map_set(&map, first << 40, second, *value = step);
            count++;
        }
        assert_int_equal(map.count, count);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(agrees_with_an_array_as_keys_come_and_go)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
