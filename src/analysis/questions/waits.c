// Where do ranks and threads wait for one another, and whose work is the cause?
#include "analysis/causes.h"
#include "analysis/places.h"
#include "analysis/questions.h"

static const char chapter[] = "Waits";

static const struct form data_form = {
    .key = "waits",
    .columns = COLUMNS(
        {"pattern", NULL, UNIT_TEXT, 0}, {"time_s", NULL, UNIT_SECONDS, 0},
        {"count", NULL, UNIT_COUNT, 0}, {"ranks", NULL, UNIT_TEXT, 0},
        {"max_rank_s", NULL, UNIT_SECONDS, 0}, {"stack", NULL, UNIT_STACK, KEEPS_NULL},
        {"cause.ranks", NULL, UNIT_TEXT, 0}, {"cause.time_s", NULL, UNIT_SECONDS, 0},
        {"cause.indirect_s", NULL, UNIT_SECONDS, 0}, {"cause.stack", NULL, UNIT_STACK, KEEPS_NULL}),
};

static const struct form people_form = {
    .chapter = chapter,
    .title = "Waits by call path",
    .caption = "Summed over ranks and threads. The main cause is the code in which the late ranks "
               "spent longer, and Part is how much of the wait it accounts for.",
    .activity = ACTIVITY_MPI,
    .columns = COLUMNS({NULL, "Pattern", UNIT_TEXT, 0}, {NULL, "Call", UNIT_FUNCTION, 0},
                       {NULL, "From", UNIT_STACK, 0}, {NULL, "Ranks", UNIT_TEXT, 0},
                       {NULL, "Time", UNIT_SECONDS, 0}, {NULL, "Main cause", UNIT_STACK, 0},
                       {NULL, "On", UNIT_TEXT, 0}, {NULL, "Part", UNIT_SHARE, 0}),
};

static void add_site(const struct profile *profile, const struct wait_site *site,
                     struct section *data, struct section *people, struct document *document)
{
    AUTO_CAUSE struct cause cause = cause_of_site(profile, site);
    AUTO_NUMBER_SET struct number_set waiters = waits_main_ranks(&site->by_rank);
    const char *ranks = document_own(document, number_set_format(&waiters));
    const char *late =
        cause.time_s ? document_own(document, number_set_format(&cause.ranks)) : NULL;
    const struct frame *stack = profile_stack(profile, site->path);
    const struct frame *work =
        cause.path ? places_stack(&profile->paths.items[cause.path], document) : NULL;
    double time_s = site->by_rank.time_s, caused_s = late ? cause.time_s : NAN;
    SECTION_ADD_ROW(data, TEXT(site->pattern->key), NUMBER(time_s), NUMBER(site->count),
                    TEXT(ranks), NUMBER(sums_top(&site->by_rank).time_s), STACK(stack), TEXT(late),
                    NUMBER(caused_s), NUMBER(late ? cause.indirect_s : NAN), STACK(work));
    SECTION_ADD_ROW(people, TEXT(site->pattern->title), TEXT(stack ? stack->function : NULL),
                    STACK(stack), TEXT(ranks), NUMBER(time_s), STACK(work), TEXT(late),
                    NUMBER(share_of(caused_s, fmax(time_s, caused_s))));
}

void answer_waits(const struct profile *profile, struct document *document)
{
    struct section *data = document_add_section(document, &data_form);
    struct section *people = document_add_section(document, &people_form);
    VECTOR_EACH (site, &profile->waits->sites)
        add_site(profile, site, data, people, document);
}
