// Much of the time goes on files, and not because the calls are small.
#include "analysis/advice.h"
#include "analysis/io_calls.h"
#include "analysis/pace.h"
#include "analysis/questions.h"
#include "base/units.h"

// Every job must read its input and write its results. Only forcing them to disk is a choice.
static const double least_share = 0.1;
// File systems for parallel jobs reach their speed only with calls of about this size.
static const double large_bytes = 256 << 10;

static void add_rate(const struct tally *line, struct text *out)
{
    const struct amounts *sum = &line->amounts;
    double bytes = sum->in_bytes + sum->out_bytes;
    text_addf(out, ". Those calls take %s in all", format_seconds(sum->time_s).text);
    if (bytes > 0)
        text_addf(out, " for %s, which is %s/s", format_bytes(bytes).text,
                  format_bytes(bytes / sum->time_s).text);
    text_add(out, ".");
}

static const char *change_for(const struct profile *profile, const struct tally *line,
                              const struct spread *spread)
{
    const struct amounts *sum = &line->amounts;
    enum io_kind kind = io_kind_of(line->top->operation);
    if (kind == IO_FLUSH)
        return "Each one waits for the disk. Force data there only when it must outlast a crash, "
               "as at the end of a checkpoint.";
    if (kind == IO_METADATA)
        return "Closing, emptying or removing a file can wait for its data. Write less or less "
               "often, or use a faster file system, such as scratch or the node's own disk.";
    if (spread->main_rank_count == 1 && profile->ranks.count > 1)
        return "One rank does this for all. Let each rank move its own part, as with MPI-IO or "
               "parallel HDF5, or move less.";
    if (sum->in_bytes + sum->out_bytes < large_bytes * sum->count)
        return "Move less or less often, in calls of a megabyte or more and without O_SYNC, or use "
               "a faster file system, such as scratch or the node's own disk.";
    return kind == IO_READ ? "Read the data once and keep it, read less of it, or use a faster "
                             "file system, such as scratch or the node's own disk."
                           : "Write less or less often, or use a faster file system, such as "
                             "scratch or the node's own disk.";
}

void answer_slow_io(const struct profile *profile, struct document *document)
{
    AUTO_IO_CALLS struct io_calls calls = io_calls_of(profile);
    const struct tally *longest = io_calls_worst(&calls, IO_IS_SLOW);
    if (!longest || profile->selection->has_window)
        return;
    const struct tally *worst = io_calls_place(&calls, IO_IS_SLOW, longest);
    AUTO_FREE double *saved_s = io_calls_by_rank(profile, &calls, IO_IS_SLOW);
    double gain_s = pace_gain_s(profile, saved_s);
    if (io_kind_of(worst->top->operation) != IO_FLUSH &&
        gain_s < least_share * split_total(&profile->split))
        return;
    AUTO_FREE char *call = io_calls_describe(profile, worst);
    AUTO_TEXT struct text evidence = {0};
    text_addf(&evidence, "Files hold the job up: %s", call);
    add_rate(worst, &evidence);
    struct spread spread = tally_spread_of_both(profile, worst, longest, document);
    advice_give(profile, document,
                (struct advice){
                    .kind = "slow_io",
                    .evidence = text_string(&evidence),
                    .change = change_for(profile, worst, &spread),
                    .ranks = spread.main_ranks,
                    .stack = profile_stack(profile, worst->top->path),
                    .gain_s = PACE_CALL_FACTOR * gain_s,
                    .gain_is_bound = true,
                });
}
