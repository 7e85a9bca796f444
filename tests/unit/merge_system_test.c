#include "store/system.h"
#include "support/unit.h"

TEST(run_time_libraries_are_known_wherever_they_lie)
{
    assert_true(system_is_run_time("/opt/gcc/lib64/libstdc++.so.6.0.30"));
    assert_true(system_is_run_time("/lib64/libc-2.28.so"));
    assert_true(system_is_run_time("/sw/ompi/lib/libmpi_mpifh.so.40"));
    assert_true(system_is_run_time("/home/u/env/numpy.libs/libgfortran-040039e1.so.5.0.0"));
    assert_true(system_is_run_time("/usr/lib/libjemalloc.so.2"));
    assert_true(system_is_run_time("/usr/lib/libtcmalloc_minimal.so.4.5.10"));
    assert_true(system_is_run_time("/sw/lib/libmimalloc-secure.so.2.0"));
    assert_true(system_is_run_time("/usr/lib/llvm-14/lib/libc++.so.1.0"));
    assert_false(system_is_run_time("/home/u/libcfd.so"));
    assert_false(system_is_run_time("/home/u/libmpic.so"));
    assert_false(system_is_run_time("/usr/lib/liblammps.so.0"));
    assert_false(system_is_run_time("/usr/lib/gcc/x86_64-linux-gnu/12/cc1plus"));
}

TEST(only_the_systems_own_headers_count)
{
    assert_true(system_has_source("/sw/gcc/include/c++/12/bits/stl_algo.h"));
    assert_false(system_has_source("/home/u/include/grid.h"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(run_time_libraries_are_known_wherever_they_lie),
        cmocka_unit_test(only_the_systems_own_headers_count),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
