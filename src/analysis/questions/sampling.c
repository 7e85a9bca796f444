// Are there enough samples to believe the shares of functions and lines?
#include "analysis/questions.h"

// With this many, a share is right to within 10 points, 19 times in 20.
enum { ENOUGH_SAMPLES = 100 };

static const struct form samples_form = {
    .key = "samples",
    .title = "Samples",
    .layout = LAYOUT_RECORD,
    .columns = COLUMNS({"count", "Samples", UNIT_COUNT, 0}, {"unwound", NULL, UNIT_COUNT, 0},
                       {"lost", NULL, UNIT_COUNT, 0}, {"rate_hz", NULL, UNIT_RATE, 0},
                       {NULL, "Whole stacks", UNIT_SHARE, 0}),
};

// Samples that fell in timed calls say nothing about compute.
static void note_too_few(const struct profile *profile, struct document *document)
{
    double samples = 0;
    VECTOR_EACH (site, &profile->sites)
        if (site->operation->activity == ACTIVITY_COMPUTE)
            samples += site->amounts.count;
    if (samples >= ENOUGH_SAMPLES)
        return;
    document_add_finding(
        document,
        (struct finding){
            .severity = SEVERITY_NOTE,
            .kind = "few_samples",
            .message = document_format(
                document,
                "Compute has %.0f sample%s, too few for the shares of functions and lines to mean "
                "much. Run for longer, or with --rate 1000.",
                samples, samples == 1 ? "" : "s"),
        });
}

void answer_sampling(const struct profile *profile, struct document *document)
{
    AUTO_QUERY struct query *run =
        store_query(profile->store,
                    "SELECT sample_count, unwound_count, lost_count, rate_hz FROM run_row", NULL);
    if (!query_next(run))
        return;
    double count = query_amount(run, 0), unwound = query_amount(run, 1);
    SECTION_ADD_ROW(document_add_section(document, &samples_form), NUMBER(count), NUMBER(unwound),
                    NUMBER(query_amount(run, 2)), NUMBER(query_measure(run, 3)),
                    NUMBER(share_of(unwound, count)));
    note_too_few(profile, document);
}
