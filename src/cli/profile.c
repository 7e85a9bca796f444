#include "base/number_set.h"
#include "base/quote.h"
#include "base/units.h"
#include "cli/commands.h"
#include "cli/finish.h"
#include "cli/messages.h"
#include "launch/launch.h"
#include "launch/run_name.h"
#include "record/settings.h"
#include "record/words.h"

#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <strings.h>
#include <sys/prctl.h>
#include <sys/wait.h>

static const char help[] =
    "Usage: assay profile [options] [--] COMMAND [ARG...]\n"
    "       mpirun -np 4 assay profile [options] [--] PROGRAM [ARG...]\n"
    "\n"
    "Runs the command and says where its time goes. COMMAND is a program, a script or a\n"
    "launcher, as in `assay profile mpirun -np 4 ./app`.\n"
    "\n"
    "  -o, --output NAME    write NAME.assay and NAME.html (default: program, ranks and time)\n"
    "  -q, --quiet          print no summary\n"
    "      --rate HZ        samples per second of CPU time (default: the kernel's tick)\n"
    "      --start-after T  record only from T after the job's start, such as 90, 1.5s or 10m\n"
    "      --stop-after T   record only until T after the job's start; the job runs on\n"
    "      --ranks SET      record call paths only for these ranks, such as 0-3,7; totals for all\n"
    "      --no-source      keep no source lines in the run file\n"
    "      --no-merge       leave the raw records in NAME.assay.d, for `assay merge`\n"
    "      --record-on-node record in the node's temporary folder, as on a network file system\n"
    "  -h, --help           print this\n"
    "\n"
    "The exit status is the command's; 125 means that assay itself failed.\n";

enum { RATE = 256, START_AFTER, STOP_AFTER, RANKS, NO_SOURCE, NO_MERGE, RECORD_ON_NODE };
static const struct option options[] = {
    {"output", required_argument, NULL, 'o'},
    {"quiet", no_argument, NULL, 'q'},
    {"rate", required_argument, NULL, RATE},
    {"start-after", required_argument, NULL, START_AFTER},
    {"stop-after", required_argument, NULL, STOP_AFTER},
    {"ranks", required_argument, NULL, RANKS},
    {"no-source", no_argument, NULL, NO_SOURCE},
    {"no-merge", no_argument, NULL, NO_MERGE},
    {"record-on-node", no_argument, NULL, RECORD_ON_NODE},
    {"help", no_argument, NULL, 'h'},
    {0},
};

// Above this, taking samples would be most of what the program does.
enum { HIGHEST_RATE_HZ = 10000 };
enum { EXIT_CANNOT_RUN = 126, EXIT_NOT_FOUND = 127, EXIT_SIGNAL = 128 };
#define LONGEST_DELAY_S 1e9

struct profile {
    struct launch_request request;
    char ranks[SETTINGS_PATH_BYTES];
    bool is_quiet;
    bool merges;
    bool wants_help;
};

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
    if (seconds > LONGEST_DELAY_S)
        return error_new("%s: '%s' is longer than any job", option, words);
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

static struct error *apply_option(struct profile *profile, int option)
{
    struct launch_request *request = &profile->request;
    switch (option) {
    case 'o':
        request->output = optarg;
        return *optarg ? NULL : error_new("-o needs a name that is not empty");
    case RATE:
        return parse_rate(optarg, &request->job.rate_hz);
    case START_AFTER:
        return parse_delay("--start-after", optarg, &request->job.from_ns);
    case STOP_AFTER:
        return parse_delay("--stop-after", optarg, &request->job.to_ns);
    case RANKS:
        request->ranks = profile->ranks;
        return parse_ranks(optarg, profile->ranks);
    default:
        profile->is_quiet |= option == 'q';
        profile->wants_help |= option == 'h';
        profile->merges &= option != NO_MERGE;
        request->job.keeps_source &= option != NO_SOURCE;
        request->records_on_node |= option == RECORD_ON_NODE;
        return NULL;
    }
}

static struct error *parse_arguments(int argc, char **argv, struct profile *profile)
{
    for (int option = 0; option != -1;) {
        TRY(option_next(argc, argv, "+:o:qh", options, &option));
        TRY(apply_option(profile, option));
    }
    profile->request.command = argv + optind;
    if (profile->wants_help)
        return NULL;
    if (optind == argc)
        return error_new("a command to run is needed, as in `assay profile mpirun -np 4 ./app`");
    if (profile->request.job.to_ns <= profile->request.job.from_ns)
        return error_new("--stop-after must be later than --start-after: both count from the job's "
                         "start");
    return NULL;
}

static void warn(const char *message)
{
    say("%s", message);
}

static bool finish(void *context, const char *name, enum records_state state)
{
    const struct profile *profile = context;
    AUTO_FREE char *folder = string_format("%s" RUN_FOLDER_SUFFIX, name);
    AUTO_FREE char *word = quote_for_shell(folder);
    struct finish_options finishing = {.is_quiet = profile->is_quiet,
                                       .keeps_folder = state == RECORDS_LATE};
    if (state == RECORDS_LATE && profile->merges)
        say("a node has not finished copying its records, so %s is kept. `assay merge %s` makes "
            "the run again with whatever arrives later",
            folder, word);
    if (state == RECORDS_STUCK)
        say("the raw records are kept. Make room, then run `assay merge %s` on that node", word);
    else if (profile->merges)
        return finish_run(folder, name, &finishing);
    else if (!profile->is_quiet)
        say("the raw records are in %s. Next: assay merge %s", folder, word);
    return state != RECORDS_STUCK;
}

// A launcher tells a rank that was killed from one that exited, and so it should for its stand-in.
static void die_as_the_rank_did(int number)
{
    sigset_t only;
    sigemptyset(&only);
    sigaddset(&only, number);
    prctl(PR_SET_DUMPABLE, 0); // The rank's core file must not be overwritten.
    signal(number, SIG_DFL);
    sigprocmask(SIG_UNBLOCK, &only, NULL);
    raise(number);
}

static int exit_status_after(const struct launch_result *result)
{
    if (WIFSIGNALED(result->wait_status)) {
        if (result->is_one_rank)
            die_as_the_rank_did(WTERMSIG(result->wait_status));
        return EXIT_SIGNAL + WTERMSIG(result->wait_status);
    }
    if (result->wait_status)
        return WEXITSTATUS(result->wait_status);
    return result->finish_failed ? EXIT_ASSAY_FAILED : 0;
}

int command_profile(int argc, char **argv)
{
    struct profile profile = {
        .request = {.job = {.mode = "profile", .to_ns = UINT64_MAX, .keeps_source = true},
                    .warn = warn,
                    .finish = finish,
                    .context = &profile},
        .merges = true};
    struct error *error = parse_arguments(argc, argv, &profile);
    if (error || profile.wants_help)
        return exit_status_of(error ? error : print(help));
    struct launch_result result;
    int status = exit_status_of(launch_job(&profile.request, &result));
    if (result.start_errno)
        return result.start_errno == ENOENT ? EXIT_NOT_FOUND : EXIT_CANNOT_RUN;
    return status ? status : exit_status_after(&result);
}
