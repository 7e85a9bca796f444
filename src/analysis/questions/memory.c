// How much memory did the largest process need?
#include "analysis/questions.h"

static const struct form memory_form = {
    .key = "memory",
    .chapter = "Memory",
    .title = "Memory",
    .caption = "Resident memory of the largest process, and of each rank's largest.",
    .layout = LAYOUT_RECORD,
    .columns = COLUMNS({"peak_rss_bytes", "Peak memory", UNIT_BYTES, IN_SUMMARY},
                       {"peak_rank", "On rank", UNIT_INDEX, 0},
                       {"mean_peak_rss_bytes", "Mean over ranks", UNIT_BYTES, 0},
                       {"min_peak_rss_bytes", "Least", UNIT_BYTES, 0}),
};

void answer_memory(const struct profile *profile, struct document *document)
{
    const struct rank *largest = NULL;
    double least = INFINITY, sum = 0, count = 0;
    VECTOR_EACH (rank, &profile->ranks) {
        if (isnan(rank->peak_rss_bytes))
            continue;
        if (!largest || rank->peak_rss_bytes > largest->peak_rss_bytes)
            largest = rank;
        least = fmin(least, rank->peak_rss_bytes);
        sum += rank->peak_rss_bytes;
        count++;
    }
    if (largest)
        SECTION_ADD_ROW(document_add_section(document, &memory_form),
                        NUMBER(largest->peak_rss_bytes), NUMBER(largest->number),
                        NUMBER(sum / count), NUMBER(least));
}
