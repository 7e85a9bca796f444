#include "base/error.h"
#include "support/unit.h"

#include <errno.h>

TEST(reads_as_thing_cause_and_remedy)
{
    errno = ENOSPC;
    struct error *cause = error_errno("cannot write %s", "100%s");
    AUTO_ERROR struct error *error =
        error_remedy(error_wrap(cause, "rank %d", 3), "Free %s", "some space");
    assert_string_equal(error->message,
                        "rank 3: cannot write 100%s: No space left on device. Free some space");
}

TEST(success_stays_success)
{
    assert_null(error_wrap(NULL, "context"));
    assert_null(error_remedy(NULL, "remedy"));
}

static struct error *step(int *steps, int failing)
{
    return ++*steps == failing ? error_new("step %d", failing) : NULL;
}

static struct error *three_steps(int *steps, int failing)
{
    for (int i = 0; i < 3; i++)
        TRY(step(steps, failing));
    return NULL;
}

TEST(try_stops_at_the_first_error)
{
    int steps = 0;
    assert_refused(three_steps(&steps, 2), "step 2");
    assert_int_equal(steps, 2);
    assert_succeeds(three_steps(&steps, 0));
    assert_int_equal(steps, 5);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(reads_as_thing_cause_and_remedy),
        cmocka_unit_test(success_stays_success),
        cmocka_unit_test(try_stops_at_the_first_error),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
