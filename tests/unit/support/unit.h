// cmocka, with assertions about errors, a scratch folder and seeded randomness.
#pragma once

#include "base/error.h"

#include <setjmp.h>
#include <stdint.h>

#include <cmocka.h>

// Declares a test that keeps no state.
#define TEST(name) static void name(__attribute__((unused)) void **state)
// Lists a test that runs in an empty working folder of its own.
#define IN_SCRATCH_FOLDER(test) \
    cmocka_unit_test_setup_teardown(test, scratch_folder_enter, scratch_folder_leave)

#define assert_succeeds(error) assert_error_at(error, NULL, __FILE__, __LINE__)
#define assert_refused(error, part_of_message) \
    assert_error_at(error, part_of_message, __FILE__, __LINE__)

// Takes the error over. With NULL for `part` there must be none.
void assert_error_at(struct error *error, const char *part, const char *file, int line);

int scratch_folder_enter(void **state);
int scratch_folder_leave(void **state);
// Writes a file there, with the folders that lead to it.
void scratch_put(const char *path, const char *text);

// From 0 to limit - 1, in the same order in every run.
size_t seeded_below(size_t limit);
// A new string: `valid` after a few insertions, deletions and changes, mostly from `alphabet`.
char *seeded_mutation(const char *valid, const char *alphabet);
