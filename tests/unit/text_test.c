#include "base/text.h"
#include "support/unit.h"

#include <stdbool.h>
#include <string.h>

TEST(is_a_string_even_when_empty)
{
    struct text text = {0};
    text_add_bytes(&text, NULL, 0);
    text_addf(&text, "%s", "");
    assert_string_equal(text_string(&text), "");
    AUTO_FREE char *taken = text_take(&text);
    assert_string_equal(taken, "");
}

TEST(starts_afresh_once_taken)
{
    AUTO_TEXT struct text text = {0};
    text_addf(&text, "%d %s", 5, "%n");
    AUTO_FREE char *taken = text_take(&text);
    text_add(&text, "%s");
    assert_string_equal(taken, "5 %n");
    assert_string_equal(text_string(&text), "%s");
}

TEST(agrees_with_an_array_as_it_grows)
{
    static char model[1 << 16];
    AUTO_TEXT struct text text = {0};
    for (size_t length = 0; length < sizeof model - 400;) {
        size_t added = seeded_below(300);
        bool formatted = seeded_below(2);
        for (size_t i = 0; i < added; i++)
            model[length + i] = (char)(formatted ? 1 + seeded_below(255) : seeded_below(256));
        if (formatted)
            text_addf(&text, "%s", model + length);
        else
            text_add_bytes(&text, model + length, added);
        length += added;
        assert_int_equal(text.length, length);
        assert_memory_equal(text_string(&text), model, length + 1);
    }
}

TEST(formats_a_long_string_whole)
{
    AUTO_FREE char *string = string_format("%100000d!", 7);
    assert_int_equal(strlen(string), 100001);
    assert_string_equal(string + 99998, " 7!");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(is_a_string_even_when_empty),
        cmocka_unit_test(starts_afresh_once_taken),
        cmocka_unit_test(agrees_with_an_array_as_it_grows),
        cmocka_unit_test(formats_a_long_string_whole),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
