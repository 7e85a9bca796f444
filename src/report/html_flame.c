// Flame graphs, as boxes that the browser lays out, so that each label is cut to the room it has.
#include "base/numbering.h"
#include "report/cells.h"
#include "report/html.h"

enum { ROW_PIXELS = 18, DEEPEST_BOX = 256, TONES = 5, LONGEST_LABEL = 100, LONGEST_NAME = 200 };
// A narrower box has no room for a letter.
static const double least_labelled_share = 0.02;

static void add_tooltip(struct text *out, const struct section *section, const union cell *row)
{
    html_shortened(out, UNIT_TEXT, TEXT(row[FLAME_FUNCTION].text), LONGEST_NAME);
    text_add(out, "&#10;");
    html_number(out, section->form.columns[FLAME_AMOUNT].unit, row[FLAME_AMOUNT].number);
    text_add(out, ", ");
    html_number(out, UNIT_SHARE, row[FLAME_SHARE].number);
    if (section->column_count > FLAME_NOTE) {
        text_add(out, "&#10;");
        html_escape(out, row[FLAME_NOTE].text);
    }
    if (cell_is_known(UNIT_PLACE, row[FLAME_CALL])) {
        text_add(out, "&#10;Called at ");
        html_shortened(out, UNIT_PLACE, row[FLAME_CALL], LONGEST_LABEL);
    }
}

static void add_box(struct text *out, const struct section *section, const union cell *row,
                    double start)
{
    const char *function = row[FLAME_FUNCTION].text;
    double share = row[FLAME_SHARE].number;
    // A function has the same colour in every graph.
    int tone =
        row[FLAME_IS_OWN].number ? 1 + (int)(hash_bytes(function, strlen(function)) % TONES) : 0;
    bool is_change = section->column_count > FLAME_TONE;
    text_addf(out, "<div class=%c%d style=\"left:%.2f%%;width:%.2f%%;top:%.0fpx\" title=\"",
              is_change ? 'd' : 't', is_change ? (int)row[FLAME_TONE].number : tone, 100 * start,
              100 * share, ROW_PIXELS * row[FLAME_DEPTH].number);
    add_tooltip(out, section, row);
    text_add(out, "\">");
    // Outer scopes give way first, at about 150 letters to the page.
    if (share >= least_labelled_share)
        html_shortened(out, UNIT_FUNCTION, row[FLAME_FUNCTION],
                       (size_t)fmin(LONGEST_LABEL, fmax(12, 150 * share)));
    text_add(out, "</div>\n");
}

void html_flame(struct text *out, const struct section *section)
{
    AUTO_TEXT struct text boxes = {0};
    double starts[DEEPEST_BOX + 1] = {0}; // Of the next box at each depth.
    size_t rows = 0;
    for (size_t i = 0; i < section->row_count; i++) {
        const union cell *row = section_row(section, i);
        size_t depth = (size_t)row[FLAME_DEPTH].number;
        if (depth >= DEEPEST_BOX)
            continue;
        add_box(&boxes, section, row, starts[depth]);
        starts[depth + 1] = starts[depth];
        starts[depth] += row[FLAME_SHARE].number;
        rows = depth < rows ? rows : depth + 1;
    }
    text_addf(out, "<div class=flame style=\"height:%zupx\">\n%s</div>\n", ROW_PIXELS * rows,
              text_string(&boxes));
    if (section->column_count > FLAME_TONE)
        text_add(out, "<p class=legend><span><i class=d3></i>Grew</span> <span><i class=d1></i>"
                      "Grew, within noise</span> <span><i class=d0></i>The same</span> <span>"
                      "<i class=d-1></i>Shrank, within noise</span> <span><i class=d-3></i>Shrank"
                      "</span></p>\n");
}
