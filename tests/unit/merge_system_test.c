#include "merge/system.h"
#include "support/unit.h"

TEST(run_time_libraries_are_known_wherever_they_lie)
{
    assert_true(system_is_run_time("/opt/gcc/lib64/libstdc++.so.6.0.30"));
    assert_true(system_is_run_time("/lib64/libc-2.28.so"));
    assert_true(system_is_run_time("/sw/ompi/lib/libmpi_mpifh.so.40"));
    assert_true(system_is_run_time("/home/u/env/numpy.libs/libgfortran-040039e1.so.5.0.0"));
    assert_false(system_is_run_time("/home/u/libcfd.so"));
    assert_false(system_is_run_time("/home/u/libmpic.so"));
    assert_false(system_is_run_time("/usr/lib/liblammps.so.0"));
}

TEST(only_the_systems_own_folders_count)
{
    assert_true(system_has_module("/usr/lib/x86_64-linux-gnu/liblammps.so.0"));
    assert_true(system_has_module("/lib64/libz.so.1"));
    assert_false(system_has_module("/home/u/lib/libsolver.so"));
    assert_false(system_has_module("/library/app"));
    assert_true(system_has_source("/sw/gcc/include/c++/12/bits/stl_algo.h"));
    assert_false(system_has_source("/home/u/include/grid.h"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(run_time_libraries_are_known_wherever_they_lie),
        cmocka_unit_test(only_the_systems_own_folders_count),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
