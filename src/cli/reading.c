#include "cli/reading.h"

#include "base/file.h"
#include "cli/messages.h"

#include <sys/stat.h>

struct error *top_parse(const char *words, size_t *top)
{
    char *end = NULL;
    long long number = strtoll(words, &end, 10);
    if (*end || number < 1)
        return error_new("--top needs a number of rows, 1 or more, not '%s'", words);
    *top = number;
    return NULL;
}

struct error *expect_run(int argc, char **argv, int most)
{
    if (optind == argc)
        return error_new("%s needs a run, such as NAME.assay. See `assay %s --help`", argv[0],
                         argv[0]);
    if (argc - optind > most)
        return error_new("'%s' is one word too many. See `assay %s --help`", argv[optind + most],
                         argv[0]);
    return NULL;
}

static bool is_same_file(const char *one, const char *other)
{
    struct stat a, b;
    return !stat(one, &a) && !stat(other, &b) && a.st_dev == b.st_dev && a.st_ino == b.st_ino;
}

struct error *report_write(struct store *store, const struct report_options *options,
                           const char *path)
{
    if (path && is_same_file(path, options->run_path))
        return error_new("%s is the run itself, and the report would replace it. Name another file",
                         path);
    AUTO_TEXT struct text report = {0};
    TRY(report_render(store, options, &report));
    return path ? file_write(path, report.bytes, report.length) : print(text_string(&report));
}
