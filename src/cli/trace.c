#include "base/units.h"
#include "cli/commands.h"
#include "cli/profile.h"

static const char options_help[] =
    "      --max-size SIZE  room for the whole job's events, shared equally among its ranks; then\n"
    "                       events stop and the profile goes on (default: 1G)\n";

enum { MAX_SIZE = PROFILE_OPTION_END };
static const struct option options[] = {
    {"max-size", required_argument, NULL, MAX_SIZE},
    {0},
};

// It holds some 60 million calls, and fits in a temporary folder even if that is in memory.
enum { DEFAULT_MAX_BYTES = 1 << 30 };

static struct error *apply_option(struct launch_request *request, int option, const char *value)
{
    if (option != MAX_SIZE)
        return profile_mode.apply_option(request, option, value);
    TRY(error_wrap(bytes_parse(value, &request->job.max_bytes), "--max-size"));
    if (request->job.max_bytes < RAW_PAGE_BYTES)
        return error_new("--max-size: '%s' is less than 4 KiB, and holds no events. Give a unit, "
                         "as in 500M or 2G",
                         value);
    return NULL;
}

int command_trace(int argc, char **argv)
{
    const struct mode trace = {
        .name = "trace",
        .purpose = "Runs the command and says who waits for whom, and which code is to blame.\n",
        .extends = &profile_mode,
        .options_help = options_help,
        .options = options,
        .apply_option = apply_option,
        .check = profile_mode.check,
        .max_bytes = DEFAULT_MAX_BYTES,
    };
    return mode_run(&trace, argc, argv);
}
