#include "analysis/questions.h"

#define LIST_QUESTION(name, needs_process) {answer_##name, needs_process},

static const struct {
    question *answer;
    bool needs_process;
} questions[] = {QUESTIONS(LIST_QUESTION)};

struct error *questions_answer(const struct profile *profile, struct document *document)
{
    document->ranks = document_own(document, profile_format_ranks(profile));
    for (size_t i = 0; i < COUNT_OF(questions); i++)
        if (profile->ranks.count || !questions[i].needs_process)
            questions[i].answer(profile, document);
    document_list_findings(document);
    return store_check(profile->store);
}
