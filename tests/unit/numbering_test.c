#include "base/numbering.h"
#include "support/unit.h"

TEST(finds_nothing_when_empty)
{
    struct numbering numbering = {0};
    assert_int_equal(numbering_find(&numbering, "a", 1), NUMBERING_NONE);
}

TEST(tells_keys_apart_by_every_byte)
{
    AUTO_NUMBERING struct numbering numbering = {0};
    assert_int_equal(numbering_add_string(&numbering, ""), 0);
    assert_int_equal(numbering_add_string(&numbering, "a"), 1);
    assert_int_equal(numbering_add(&numbering, "a\0", 2), 2);
    assert_int_equal(numbering_add(&numbering, "a\0b", 3), 3);
    assert_int_equal(numbering_add(&numbering, "ab", 1), 1);
    assert_int_equal(numbering_find(&numbering, "", 0), 0);
    assert_int_equal(numbering_find(&numbering, "a\0c", 3), NUMBERING_NONE);
    assert_string_equal(numbering_key(&numbering, 1), "a");
    assert_memory_equal(numbering_key(&numbering, 3), "a\0b", 4);
}

// With this many keys, some share all 32 bits of their hash.
TEST(agrees_with_an_array_as_it_grows)
{
    enum { KEYS = 400000 };
    AUTO_NUMBERING struct numbering numbering = {0};
    AUTO_FREE size_t *number_plus_one = memory_zeroed(KEYS, sizeof(size_t));
    size_t given = 0;
    for (int step = 0; step < 2 * KEYS; step++) {
        size_t index = seeded_below(KEYS);
        uint64_t key = index * 0x9e3779b97f4a7c15;
        if (!number_plus_one[index]) {
            assert_int_equal(numbering_find(&numbering, &key, sizeof key), NUMBERING_NONE);
            number_plus_one[index] = ++given;
        }
        assert_int_equal(numbering_add(&numbering, &key, sizeof key), number_plus_one[index] - 1);
        assert_memory_equal(numbering_key(&numbering, number_plus_one[index] - 1), &key,
                            sizeof key);
    }
    assert_int_equal(numbering.keys.count, given);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(finds_nothing_when_empty),
        cmocka_unit_test(tells_keys_apart_by_every_byte),
        cmocka_unit_test(agrees_with_an_array_as_it_grows),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
