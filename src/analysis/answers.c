#include "analysis/answers.h"

static const double least_weighty_share = 0.2;

static const char *const keys[] = {"yes", "partly", "no", "unknown"};
static const char *const words[] = {"Yes", "Partly", "No", "Cannot tell"};

void answers_add(struct document *document, const struct plain_question *question,
                 enum judgement judgement, struct text *reason, const struct plain_figure *figures)
{
    const char *message = document_own(document, text_take(reason));
    *VECTOR_ADD(&document->answers) = (struct answer){
        question->question, question->topic, words[judgement], message,
        .is_worrying = judgement != question->welcome && judgement != JUDGED_UNKNOWN};
    AUTO_VECTOR VECTOR(struct column) columns = {0};
    AUTO_VECTOR VECTOR(union cell) cells = {0};
    *VECTOR_ADD(&columns) = (struct column){"answer", .unit = UNIT_TEXT};
    *VECTOR_ADD(&cells) = TEXT(keys[judgement]);
    *VECTOR_ADD(&columns) = (struct column){"message", .unit = UNIT_TEXT};
    *VECTOR_ADD(&cells) = TEXT(message);
    for (; figures->key; figures++) {
        *VECTOR_ADD(&columns) = (struct column){figures->key, .unit = UNIT_SHARE};
        *VECTOR_ADD(&cells) = NUMBER(figures->share);
    }
    struct form form = {question->key, .layout = LAYOUT_RECORD,
                        .columns = document_copy_columns(document, columns.items, columns.count)};
    section_add_row(document_add_section(document, &form), cells.items, cells.count);
}

enum judgement answers_judge(double figure, double high, double low)
{
    if (isnan(figure))
        return JUDGED_UNKNOWN;
    return figure >= high ? JUDGED_YES : figure >= low ? JUDGED_PARTLY : JUDGED_NO;
}

bool answers_weigh_in(const struct document *document, const char *kind)
{
    const struct finding *advice = document_find_advice(document, kind);
    return advice && advice->gain_s >= least_weighty_share * document->wall_s;
}
