#include "support/unit.h"

#include "base/file.h"

#include <ftw.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

void assert_error_at(struct error *error, const char *part, const char *file, int line)
{
    bool expected = part ? error && strstr(error->message, part) : !error;
    if (!expected)
        print_error("wanted: %s\ngot: %s\n", part ? part : "success",
                    error ? error->message : "success");
    error_destroy(error);
    if (!expected)
        _fail(file, line);
}

int scratch_folder_enter(void **state)
{
    *state = string_format("%s/assay-test-XXXXXX", P_tmpdir);
    return mkdtemp(*state) ? chdir(*state) : -1;
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *place)
{
    (void)status, (void)kind, (void)place;
    return remove(path);
}

int scratch_folder_leave(void **state)
{
    AUTO_FREE char *folder = *state;
    return chdir("/") || nftw(folder, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
}

void scratch_put(const char *path, const char *text)
{
    AUTO_FREE char *copy = string_copy(path);
    for (char *slash = copy; (slash = strchr(slash, '/')); *slash++ = '/') {
        *slash = '\0';
        mkdir(copy, 0700);
    }
    assert_succeeds(file_write(path, text, strlen(text)));
}

size_t seeded_below(size_t limit)
{
    static unsigned short seed[3] = {1, 2, 3};
    return nrand48(seed) % limit;
}

char *seeded_mutation(const char *valid, const char *alphabet)
{
    char *string = string_copy(valid);
    for (size_t edits = 1 + seeded_below(4); edits; edits--) {
        size_t length = strlen(string), at = seeded_below(length + 1);
        size_t removed = at < length ? seeded_below(2) : 0;
        char added[2] = {alphabet[seeded_below(strlen(alphabet) + 1)]};
        if (!seeded_below(10))
            added[0] = (char)seeded_below(256);
        AUTO_FREE char *old = string;
        string = string_format("%.*s%s%s", (int)at, old, added, old + at + removed);
    }
    return string;
}
