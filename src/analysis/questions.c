#include "analysis/questions.h"

#define LIST_QUESTION(name, modes, needs_process) {answer_##name, modes, needs_process},

static const struct {
    question *answer;
    unsigned modes;
    bool needs_process;
} questions[] = {QUESTIONS(LIST_QUESTION)};

// A process may have left a record and no time, as when it ended before --start-after.
static bool has_time(const struct profile *profile)
{
    VECTOR_EACH (site, &profile->sites)
        if (site->amounts.time_s > 0)
            return true;
    return split_total(&profile->split) > 0;
}

struct error *questions_answer(const struct profile *profile, struct document *document)
{
    bool is_measured = has_time(profile) || profile->heap;
    document->ranks = is_measured ? document_own(document, profile_format_ranks(profile)) : "";
    for (size_t i = 0; i < COUNT_OF(questions); i++)
        if (questions[i].modes & profile->mode && (is_measured || !questions[i].needs_process))
            questions[i].answer(profile, document);
    document_list_findings(document);
    return store_check(profile->store);
}
