#include "report/terminal.h"

#include "base/unicode.h"
#include "report/cells.h"

void terminal_paragraph(const struct terminal *terminal, const char *bytes, size_t indent,
                        size_t most_lines)
{
    AUTO_FREE char *printable = unicode_printable(bytes);
    const char *rest = printable;
    for (size_t line = 1; *rest; line++) {
        size_t margin = line > 1 ? indent : 0, width = terminal->width - margin;
        if (line == most_lines) {
            AUTO_FREE char *last = cell_shorten(UNIT_TEXT, rest, width);
            text_addf(terminal->out, "%*s%s\n", (int)margin, "", last);
            return;
        }
        size_t length = unicode_prefix(rest, width);
        const char *space = rest[length] ? memrchr(rest, ' ', length + 1) : NULL;
        if (space && space > rest + strspn(rest, " "))
            length = space - rest;
        text_addf(terminal->out, "%*s%.*s\n", (int)margin, "", (int)length, rest);
        rest += length + strspn(rest + length, " ");
    }
}

void terminal_finding(const struct terminal *terminal, const struct document *document,
                      const struct finding *finding, size_t most_lines)
{
    AUTO_FREE char *message = finding_format(document, finding);
    AUTO_FREE char *line = string_format("%s: %s", severity_titles[finding->severity], message);
    terminal_paragraph(terminal, line, 2, most_lines);
}
