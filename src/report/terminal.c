#include "report/terminal.h"

#include "base/unicode.h"
#include "report/cells.h"

#include <ctype.h>

// Whether the space stands between a figure and its unit.
static bool is_within_quantity(const char *space)
{
    static const char *const units[] = {"B", "KiB", "MiB", "GiB", "TiB", "us", "ms", "s"};
    size_t length = strcspn(space + 1, " ,.;:/)");
    for (size_t i = 0; i < COUNT_OF(units) && isdigit((unsigned char)space[-1]); i++)
        if (length == strlen(units[i]) && strncmp(space + 1, units[i], length) == 0)
            return true;
    return false;
}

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
        if (space && space > rest && is_within_quantity(space))
            space = memrchr(rest, ' ', space - rest);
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
