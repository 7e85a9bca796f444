#include "analysis/advice.h"

#include "analysis/names.h"
#include "analysis/pace.h"
#include "analysis/source.h"
#include "base/units.h"

static const struct {
    const char *kind;
    const char *title;
} titles[] = {
    {"allocation_churn", "Allocation churn"},     {"denormals", "Denormal numbers"},
    {"load_imbalance", "Load imbalance"},         {"lock_contention", "Lock contention"},
    {"memory_bound", "Waiting for memory"},       {"openmp_imbalance", "OpenMP imbalance"},
    {"oversubscription", "Oversubscribed cores"}, {"scalar_loop", "Scalar loop"},
    {"serial_section", "Serial section"},         {"slow_io", "Slow I/O"},
    {"small_io", "Small reads or writes"},        {"small_messages", "Small messages"},
};

static const char *code_of(const struct profile *profile, const struct frame *stack,
                           struct document *document)
{
    // The frame may be a path's with another line, such as that of a directive.
    const struct frame *line = stack ? stack->answering : NULL;
    VECTOR_EACH (path, &profile->paths)
        if (line && path->frame.file == line->file)
            return source_of_path(profile, &(struct path){*line, .file = path->file}, document);
    return NULL;
}

void advice_give(const struct profile *profile, struct document *document, struct advice advice)
{
    if (!pace_is_worth(profile, advice.gain_s))
        return;
    document_add_finding(
        document, (struct finding){
                      .severity = SEVERITY_ADVICE,
                      .kind = advice.kind,
                      .message = document_format(document, "%s %s", advice.evidence, advice.change),
                      .ranks = advice.ranks,
                      .stack = advice.stack,
                      .gain_s = fmin(advice.gain_s, profile->wall_s),
                      .gain_is_bound = advice.gain_is_bound,
                      .evidence = document_format(document, "%s", advice.evidence),
                      .change = document_format(document, "%s", advice.change),
                      .code = code_of(profile, advice.stack, document),
                  });
}

char *advice_title(const struct finding *advice)
{
    for (size_t i = 0; i < COUNT_OF(titles); i++)
        if (strcmp(titles[i].kind, advice->kind) == 0)
            return string_copy(titles[i].title);
    return string_copy(advice->kind);
}

char *advice_gain(const struct document *document, const struct finding *advice)
{
    return string_format("saves %s %s (%.0f%%)", advice->gain_is_bound ? "at most" : "about",
                         format_seconds(advice->gain_s).text,
                         100 * fmin(1, share_of(advice->gain_s, document->wall_s)));
}

char *advice_ranks(const struct document *document, const struct finding *advice)
{
    if (!advice->ranks || !*advice->ranks || strcmp(advice->ranks, document->ranks) == 0)
        return string_copy("");
    AUTO_NUMBER_SET struct number_set ranks = {0};
    AUTO_ERROR struct error *error = number_set_parse(advice->ranks, &ranks);
    return error ? string_copy("") : name_of_ranks(&ranks);
}

char *advice_short_place(const struct document *document, const struct finding *advice)
{
    const struct frame *line = advice->stack ? advice->stack->answering : NULL;
    AUTO_FREE char *code = line            ? name_of_place(line)
                           : advice->stack ? name_of_function(advice->stack)
                                           : NULL;
    AUTO_FREE char *ranks = advice_ranks(document, advice);
    return string_format("%s%s%s%s",
                         !code  ? ""
                         : line ? " at "
                                : " in ",
                         code ? code : "", *ranks ? " on " : "", ranks);
}
