// In one sentence: where did the time go?
#include "analysis/detail.h"
#include "analysis/names.h"
#include "analysis/questions.h"
#include "analysis/tally.h"
#include "base/unicode.h"
#include "base/units.h"

#include <ctype.h>

enum { LONGEST_NAME = 60 };

// As the subject of a sentence that has already begun.
static const char *const subjects[ACTIVITY_COUNT] = {
    [ACTIVITY_COMPUTE] = "compute",
    [ACTIVITY_MPI] = "MPI",
    [ACTIVITY_MPI_SETUP] = "starting and ending MPI",
    [ACTIVITY_IO] = "I/O",
    [ACTIVITY_SYNC] = "waiting",
    [ACTIVITY_GPU] = "waiting for the GPU",
    [ACTIVITY_SLEEP] = "sleep",
    [ACTIVITY_CPU_WAIT] = "waiting for a free core",
    [ACTIVITY_OTHER] = "blocking outside the timed calls",
};

// A shell that reads its child's output is waiting for that child, though it looks like I/O.
static bool site_is_idle(const struct profile *profile, const struct site *site)
{
    enum activity activity = site->operation->activity;
    if (activity == ACTIVITY_IO)
        return !site->file || *profile->data_files.items[site->file] == '<';
    return activity == ACTIVITY_SYNC || activity == ACTIVITY_SLEEP;
}

// A view of the profile that has only the sites of one activity: those of the main threads, or the
// others' work. It borrows all but the array of sites.
static struct profile narrowed(const struct profile *profile, enum activity activity, bool is_main)
{
    struct profile view = *profile;
    memset(&view.sites, 0, sizeof view.sites);
    VECTOR_EACH (site, &profile->sites)
        if (site->operation->activity == activity && site->is_main == is_main &&
            (is_main || !site_is_idle(profile, site)))
            *VECTOR_ADD(&view.sites) = *site;
    return view;
}

static void add_name(struct text *out, const char *function)
{
    AUTO_FREE char *name = name_brief(function);
    size_t length = unicode_prefix(name, LONGEST_NAME);
    text_addf(out, "%.*s%s", (int)length, name, name[length] ? "..." : "");
}

static void add_lead_in(struct text *out, const struct tallies *tallies)
{
    double share = tallies->rows.items[0].amounts.time_s / tallies->time_s;
    if (share > 0.5)
        text_add(out, ", most of it ");
    else
        text_addf(out, ", the largest part (%.0f%% of it) ", 100 * share);
}

static const struct frame *hottest_frame(const struct profile *view, uint32_t function)
{
    AUTO_TALLIES struct tallies lines = tally_sites(view, site_has_path, BY_FUNCTION | BY_LINE);
    VECTOR_EACH (line, &lines.rows)
        if (line->path->function == function)
            return &line->path->frame;
    return NULL;
}

static void add_where_computed(struct text *out, const struct profile *view)
{
    AUTO_TALLIES struct tallies all = tally_sites(view, site_has_path, BY_FUNCTION);
    if (all.time_s <= 0)
        return;
    if (all.rows.items[0].amounts.count == 0) {
        text_add(out, ", with too few samples to say where");
        return;
    }
    const struct frame *frame = hottest_frame(view, all.rows.items[0].path->function);
    add_lead_in(out, &all);
    text_add(out, "in ");
    add_name(out, frame->function);
    if (frame->answering) {
        AUTO_FREE char *place = name_of_place(frame->answering);
        text_addf(out, frame->answering == frame ? " (%s)" : " (called at %s)", place);
    }
}

static void add_ranks(struct text *out, const struct profile *view, const struct tally *tally,
                      struct document *document)
{
    struct spread spread = tally_spread(view, tally, document);
    if (spread.main_rank_count == detail_count(view))
        return;
    if (strlen(spread.main_ranks) > LONGEST_RANK_SET)
        text_addf(out, "%zu ranks ", spread.main_rank_count);
    else
        text_addf(out, "rank%s %s ", spread.main_rank_count > 1 ? "s" : "", spread.main_ranks);
    text_add(out, tally->top->operation->activity == ACTIVITY_MPI ? "waiting " : "");
}

static void add_where_called(struct text *out, const struct profile *view,
                             struct document *document)
{
    AUTO_TALLIES struct tallies calls = tally_sites(view, site_has_path, BY_OPERATION | BY_CALLER);
    if (calls.time_s <= 0)
        return;
    const struct tally *top = calls.rows.items;
    add_lead_in(out, &calls);
    add_ranks(out, view, top, document);
    text_add(out, "in ");
    add_name(out, top->top->operation->name);
    if (top->path->frame.answering) {
        AUTO_FREE char *place = name_of_place(top->path->frame.answering);
        text_addf(out, " at %s", place);
    } else if (top->path->frame.caller) {
        text_add(out, " from ");
        add_name(out, top->path->frame.caller->function);
    }
}

// The share of their time for which main threads idled while others did the work, or else 0.
static double share_left_to_others(const struct profile *profile, struct split *others)
{
    double idle_s = 0, life_s = 0;
    VECTOR_EACH (rank, &profile->ranks) {
        life_s += split_total(&rank->split);
        idle_s += rank->split.seconds[ACTIVITY_OTHER]; // Such as a bare futex.
    }
    VECTOR_EACH (site, &profile->sites) {
        if (site->is_main && site_is_idle(profile, site))
            idle_s += site->amounts.time_s;
        else if (!site->is_main && !site_is_idle(profile, site))
            others->seconds[site->operation->activity] += site->amounts.time_s;
    }
    return idle_s > life_s / 2 && split_total(others) > idle_s / 5 ? fmin(idle_s / life_s, 1) : 0;
}

static void add_account(struct text *out, const struct profile *profile, struct document *document)
{
    struct split others = {0};
    double idle_share = share_left_to_others(profile, &others);
    enum activity activity = split_largest(idle_share > 0 ? &others : &profile->split);
    if (idle_share > 0)
        text_addf(out,
                  "the main thread waits for %.0f%% of the time while its threads and children "
                  "spend %s on %s",
                  100 * idle_share, format_seconds(others.seconds[activity]).text,
                  subjects[activity]);
    else
        text_addf(out, "%s takes %.0f%% of the time", subjects[activity],
                  100 * profile->split.seconds[activity] / split_total(&profile->split));
    struct profile view = narrowed(profile, activity, idle_share == 0);
    size_t without_place = out->length;
    if (activity == ACTIVITY_COMPUTE)
        add_where_computed(out, &view);
    else
        add_where_called(out, &view, document);
    free(view.sites.items);
    AUTO_FREE char *detailed = detail_name(profile);
    if (detailed && out->length > without_place)
        text_addf(out, ", going by %s alone", detailed);
}

static void add_first_sentence(struct text *out, const char *message)
{
    const char *end = strstr(message, ". ");
    size_t length = end ? (size_t)(end - message) : strlen(message);
    text_add_bytes(out, message, length - (!end && length && message[length - 1] == '.'));
}

void answer_verdict(const struct profile *profile, struct document *document)
{
    struct text out = {0};
    const struct finding *worst = document->findings.items;
    bool has_failed = worst && worst->severity == SEVERITY_ERROR;
    bool has_time = split_total(&profile->split) > 0;
    if (has_failed) {
        add_first_sentence(&out, worst->message);
        text_add(&out, has_time ? "; until then, " : "; ");
    }
    if (has_time)
        add_account(&out, profile, document);
    else
        text_add(&out, "nothing was measured");
    text_add(&out, ".");
    out.bytes[0] = (char)toupper((unsigned char)out.bytes[0]);
    document->verdict = document_own(document, text_take(&out));
}
