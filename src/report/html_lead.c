// The top of the page: errors and notes, the answers, and the advice.
#include "analysis/advice.h"
#include "report/cells.h"
#include "report/html.h"

enum { LONGEST_CODE = 240 };

void html_findings(struct text *out, const struct document *document, enum severity severity)
{
    AUTO_TEXT struct text items = {0};
    VECTOR_EACH (finding, &document->findings) {
        if (finding->severity != severity)
            continue;
        AUTO_FREE char *message = finding_format(document, finding);
        text_addf(&items, "<li class=%s><b>%s</b><div>", severity_keys[severity],
                  severity_titles[severity]);
        html_escape(&items, message);
        if (finding->stack)
            html_stack(&items, finding->stack);
        text_add(&items, "</div></li>\n");
    }
    if (items.length)
        text_addf(out, "<ul class=findings>\n%s</ul>\n", items.bytes);
}

void html_answers(struct text *out, const struct document *document)
{
    if (!document->answers.count)
        return;
    text_add(out, "<dl class=answers>\n");
    VECTOR_EACH (answer, &document->answers) {
        text_add(out, answer->is_worrying ? "<div class=worrying>" : "<div>");
        html_element(out, "dt", answer->question);
        text_add(out, "<dd>");
        html_element(out, "b", answer->word);
        html_escape(out, answer->reason);
        text_add(out, "</dd></div>\n");
    }
    text_add(out, "</dl>\n");
}

static void add_heading(struct text *out, const struct document *document,
                        const struct finding *advice)
{
    AUTO_FREE char *title = advice_title(advice);
    AUTO_FREE char *gain = advice_gain(document, advice);
    text_add(out, "<div class=heading>");
    html_element(out, "h3", title);
    text_addf(out,
              "<div class=\"gain%s\"><b>%s</b><span><i style=\"width:%.1f%%\"></i></span></div>"
              "</div>\n",
              advice->gain_is_bound ? " bound" : "", gain,
              100 * fmin(1, share_of(advice->gain_s, document->wall_s)));
}

static void add_place(struct text *out, const struct document *document,
                      const struct finding *advice)
{
    AUTO_FREE char *place = advice_place(document, advice);
    if (!*place)
        return;
    text_add(out, "<dt>Where</dt><dd>");
    if (advice->stack)
        html_named_stack(out, place, advice->stack);
    else
        html_escape(out, place);
    text_add(out, "</dd>\n");
    if (!advice->code)
        return;
    text_add(out, "<dt>Source</dt><dd><code>");
    html_shortened(out, UNIT_CODE, TEXT(advice->code), LONGEST_CODE);
    text_add(out, "</code></dd>\n");
}

static void add_labelled(struct text *out, const char *label, const char *words)
{
    if (!words || !*words)
        return;
    html_element(out, "dt", label);
    html_element(out, "dd", words);
}

void html_advice(struct text *out, const struct document *document)
{
    if (!document_find_advice(document, NULL))
        return;
    html_element(out, "h2 id=advice", advice_heading);
    html_element(out, "p class=caption", advice_caption(document));
    text_add(out, "\n<ol class=advice>\n");
    VECTOR_EACH (advice, &document->findings) {
        if (advice->severity != SEVERITY_ADVICE)
            continue;
        text_add(out, "<li>");
        add_heading(out, document, advice);
        text_add(out, "<dl>");
        add_place(out, document, advice);
        add_labelled(out, "Why", advice->evidence ? advice->evidence : advice->message);
        add_labelled(out, "Try", advice->change);
        text_add(out, "</dl></li>\n");
    }
    text_add(out, "</ol>\n");
}
