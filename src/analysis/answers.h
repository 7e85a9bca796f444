// The plain answers that lead a report. Each is made from what the other questions found.
#pragma once

#include "analysis/document.h"

enum judgement { JUDGED_YES, JUDGED_PARTLY, JUDGED_NO, JUDGED_UNKNOWN };

struct plain_question {
    const char *key;      // Of its record, as "answers.suits_machine".
    const char *question; // As in an answer, and so is the next.
    const char *topic;
    enum judgement welcome; // What the user hopes to hear.
};

struct plain_figure {
    const char *key;
    double share;
};

#define PLAIN_FIGURES(...) ((const struct plain_figure[]){__VA_ARGS__, {0}})

// For people and for programs. It takes the reason's text over.
void answers_add(struct document *document, const struct plain_question *question,
                 enum judgement judgement, struct text *reason, const struct plain_figure *figures);

// Yes from `high` up, partly from `low`, and unknown for NAN.
enum judgement answers_judge(double figure, double high, double low);
// Whether advice of this kind would save enough to colour an answer.
bool answers_weigh_in(const struct document *document, const char *kind);

// How a note begins that says why there is no parallel efficiency.
#define NO_EFFICIENCY "No efficiency or load balance is given: "
