// How does a rank's time divide among the activities?
#include "analysis/questions.h"

static const struct form split_form = {
    .key = "split_s",
    .chapter = "Time",
    .title = "Split of time",
    .caption = "A rank's main thread, mean over ranks.",
    .layout = LAYOUT_SPLIT,
    .columns = COLUMNS({"split_s", "Time", UNIT_SPLIT, IN_SUMMARY}),
};

void answer_split(const struct profile *profile, struct document *document)
{
    SECTION_ADD_ROW(document_add_section(document, &split_form), SPLIT(&profile->split));
}
