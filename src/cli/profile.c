#include "cli/profile.h"

#include "base/number_set.h"
#include "base/units.h"
#include "cli/commands.h"
#include "cli/event_list.h"
#include "record/words.h"

#include <stdio.h>
#include <strings.h>

static const char options_help[] =
    "      --rate HZ        samples per second of CPU time (default: the kernel's tick)\n"
    "      --events LIST    count these too, such as cycles,instructions,page-faults,PAPI_DP_OPS\n"
    "      --start-after T  record only from T after the job's start, such as 90, 1.5s or 10m\n"
    "      --stop-after T   record only until T after the job's start; the job runs on\n"
    "      --ranks SET      record call paths only for these ranks, such as 0-3,7; totals for "
    "all\n";

enum { RATE = MODE_OPTION, EVENTS, START_AFTER, STOP_AFTER, RANKS };
static const struct option options[] = {
    {"rate", required_argument, NULL, RATE},
    {"events", required_argument, NULL, EVENTS},
    {"start-after", required_argument, NULL, START_AFTER},
    {"stop-after", required_argument, NULL, STOP_AFTER},
    {"ranks", required_argument, NULL, RANKS},
    {0},
};

// Above this, taking samples would be most of what the program does.
enum { HIGHEST_RATE_HZ = 10000 };

static struct error *parse_rate(const char *words, uint32_t *rate_hz)
{
    const char *unit = words;
    uint64_t number;
    if (!words_read_number(&unit, &number) || (*unit && strcasecmp(unit, "Hz") != 0) || !number ||
        number > HIGHEST_RATE_HZ)
        return error_new("--rate: '%s' is not a whole number of samples per second from 1 to %d",
                         words, HIGHEST_RATE_HZ);
    *rate_hz = number;
    return NULL;
}

static struct error *parse_delay(const char *option, const char *words, uint64_t *delay_ns)
{
    double seconds;
    TRY(error_wrap(seconds_parse(words, &seconds), "%s", option));
    *delay_ns = (uint64_t)(seconds * 1e9);
    return NULL;
}

static struct error *parse_ranks(const char *words, char out[SETTINGS_PATH_BYTES])
{
    AUTO_NUMBER_SET struct number_set ranks = {0};
    TRY(error_wrap(number_set_parse(words, &ranks), "--ranks"));
    AUTO_FREE char *tidy = number_set_format(&ranks);
    if (snprintf(out, SETTINGS_PATH_BYTES, "%s", tidy) >= SETTINGS_PATH_BYTES)
        return error_new("--ranks: the set takes more than %d characters. Use ranges, such as 0-63",
                         SETTINGS_PATH_BYTES - 1);
    return NULL;
}

// Adds to those of an earlier --events.
static struct error *parse_events(const char *words, char out[SETTINGS_PATH_BYTES])
{
    struct counter_orders orders;
    counter_orders_parse(out, &orders);
    TRY(error_wrap(event_list_parse(words, &orders), "--events"));
    if (!counter_orders_format(&orders, out, SETTINGS_PATH_BYTES))
        return error_new("--events: the names are too long together. Count fewer at once");
    return NULL;
}

static struct error *apply_option(struct launch_request *request, int option, const char *value)
{
    switch (option) {
    case RATE:
        return parse_rate(value, &request->job.rate_hz);
    case EVENTS:
        return parse_events(value, request->events);
    case START_AFTER:
        return parse_delay("--start-after", value, &request->job.from_ns);
    case STOP_AFTER:
        return parse_delay("--stop-after", value, &request->job.to_ns);
    default:
        return parse_ranks(value, request->ranks);
    }
}

static struct error *check(const struct launch_request *request)
{
    if (request->job.to_ns <= request->job.from_ns)
        return error_new("--stop-after must be later than --start-after: both count from the job's "
                         "start");
    return NULL;
}

const struct mode profile_mode = {
    .name = "profile",
    .purpose = "Runs the command and says where its time goes.\n",
    .options_help = options_help,
    .options = options,
    .apply_option = apply_option,
    .check = check,
};

int command_profile(int argc, char **argv)
{
    return mode_run(&profile_mode, argc, argv);
}
