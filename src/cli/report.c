// assay report: the whole report of a run, in any format.
#include "base/file.h"
#include "cli/commands.h"
#include "cli/messages.h"
#include "cli/open_run.h"
#include "cli/reading.h"

#include <fnmatch.h>
#include <string.h>

static const char help[] =
    "Usage: assay report RUN [options]\n"
    "\n"
    "Says where the time or the memory of a run went. RUN is NAME.assay, or the folder\n"
    "NAME.assay.d of a job that is still running.\n"
    "\n"
    "  --format FORMAT    text (the default), summary, html, json or csv\n"
    "  -o, --output FILE  write to FILE; without --format, its ending chooses the format\n"
    "  --top N            at most N rows in each list (16 in text and html, else all)\n"
    "  -h, --help         show this help\n";

struct request {
    bool wants_help;
    const char *format;
    const char *output;
    size_t top;
};

static struct error *parse_request(int argc, char **argv, struct request *request)
{
    static const struct option options[] = {
        {"format", required_argument, NULL, 'f'},
        {"output", required_argument, NULL, 'o'},
        {"top", required_argument, NULL, 't'},
        {"help", no_argument, NULL, 'h'},
        {0},
    };
    for (int option = 0; option != -1;) {
        TRY(option_next(argc, argv, ":ho:", options, &option));
        if (option == 'f')
            request->format = optarg;
        else if (option == 'o')
            request->output = strcmp(optarg, "-") != 0 ? optarg : NULL;
        else if (option == 't')
            TRY(top_parse(optarg, &request->top));
        request->wants_help |= option == 'h';
    }
    return NULL;
}

// Whether its ending promises something else than plain text, as .pdf does.
static bool belies_text(const char *path)
{
    const int flags = FNM_EXTMATCH | FNM_CASEFOLD;
    return fnmatch("?*.+([a-z])", path_last_part(path), flags) == 0 &&
           fnmatch("*.@(txt|text|log|out)", path, flags) != 0;
}

static struct error *report(int argc, char **argv)
{
    struct request request = {0};
    TRY(parse_request(argc, argv, &request));
    if (request.wants_help)
        return print(help);
    TRY(expect_run(argc, argv, 1));
    struct report_options options = {.format = REPORT_TEXT, .top = request.top};
    if (request.format)
        TRY(report_format_of_name(request.format, &options.format));
    else if (request.output)
        TRY(report_format_of_path(request.output, &options.format));
    AUTO_STORE struct store *store = NULL;
    AUTO_FREE char *path = NULL;
    TRY(open_run(argv[optind], &store, &path));
    options.run_path = path;
    TRY(report_write(store, &options, request.output));
    if (!request.format && request.output && options.format == REPORT_TEXT &&
        belies_text(request.output))
        say("%s is plain text, since its ending is none of .html, .json and .csv. For a PDF, print "
            "the .html from a browser",
            request.output);
    return NULL;
}

int command_report(int argc, char **argv)
{
    return exit_status_of(report(argc, argv));
}
