// The figures of the JSON report in long form, one to a line, quoted as RFC 4180 asks.
#include "base/unicode.h"
#include "report/cells.h"
#include "report/renderers.h"

// What the lines of one row have in common: its section, number and name.
struct row_start {
    struct text *out;
    struct text fields;
};

static void add_field(struct text *out, const char *bytes)
{
    AUTO_FREE char *field = unicode_printable(bytes);
    char first = field[strspn(field, " ")];
    // A spreadsheet would run text that begins like a formula.
    text_add(out, first && strchr("=+-@", first) ? "\"'" : "\"");
    for (const char *at = field; *at; at++)
        text_add_bytes(out, *at == '"' ? "\"\"" : at, *at == '"' ? 2 : 1);
    text_add(out, "\"");
}

static void add_number(const struct row_start *row, const char *field, double number)
{
    text_addf(row->out, number == rint(number) ? "%s,%s,%.0f,\n" : "%s,%s,%.12g,\n",
              row->fields.bytes, field, number);
}

static void add_text(const struct row_start *row, const char *field, const char *text)
{
    text_addf(row->out, "%s,%s,,", row->fields.bytes, field);
    add_field(row->out, text);
    text_add(row->out, "\n");
}

static char *text_of_stack(const struct frame *frame)
{
    struct text text = {0};
    for (; frame; frame = frame->caller) {
        text_addf(&text, "%s%s", text.length ? " <- " : "", frame->function);
        if (frame->file)
            text_addf(&text, " (%s:%d)", frame->file, frame->line);
    }
    return text_take(&text);
}

static void add_cell(const struct row_start *row, const struct column *column, union cell cell)
{
    if (unit_is_number(column->unit)) {
        add_number(row, column->key, cell.number);
    } else if (column->unit == UNIT_SPLIT) {
        for (int i = 0; i < ACTIVITY_COUNT; i++)
            add_number(row, activities[i].key, cell.split->seconds[i]);
    } else {
        AUTO_FREE char *text = column->unit == UNIT_STACK   ? text_of_stack(cell.stack)
                               : column->unit == UNIT_WORDS ? cell_format(UNIT_WORDS, cell)
                                                            : string_copy(cell.text);
        add_text(row, column->key, text);
    }
}

static void add_row(struct text *out, const struct section *section, size_t number)
{
    const struct column *column = section->form.columns;
    const union cell *cell = section_row(section, number);
    struct row_start row = {.out = out};
    text_addf(&row.fields, "%s,%zu,", section->form.key, number);
    if ((column->unit == UNIT_FUNCTION || column->unit == UNIT_FILE) && cell->text)
        add_field(&row.fields, cell->text);
    for (; column->unit; column++, cell++)
        if (column->key && cell_is_known(column->unit, *cell))
            add_cell(&row, column, *cell);
    text_deinit(&row.fields);
}

void render_csv(const struct document *document, const struct report_options *options,
                struct text *out)
{
    text_add(out, "section,row,name,field,number,text\nverdict,0,,verdict,,");
    add_field(out, document->verdict);
    text_add(out, "\n");
    VECTOR_EACH (section, &document->sections) {
        size_t rows = (*section)->form.key ? section_rows_within(*section, options->top) : 0;
        for (size_t row = 0; row < rows; row++) {
            add_row(out, *section, row);
            report_drain(options, out);
        }
    }
}
