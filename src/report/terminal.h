// The pieces of the reports that are made of text. No line is wider than `width` columns.
#pragma once

#include "analysis/document.h"

struct terminal {
    struct text *out;
    size_t width;
    size_t top;      // Rows in a table; 0 for all.
    bool is_summary; // Only the columns that are IN_SUMMARY, with the title in the header.
};

// Breaks a text into lines, and indents all but the first. The last of `most_lines` is cut short.
void terminal_paragraph(const struct terminal *terminal, const char *bytes, size_t indent,
                        size_t most_lines);
void terminal_finding(const struct terminal *terminal, const struct document *document,
                      const struct finding *finding, size_t most_lines);

void terminal_table(const struct terminal *terminal, const struct section *section);

// A bar of `width` letters, one for each activity, of which `full_s` would fill all.
char *terminal_bar(const struct split *split, double full_s, size_t width);
// Says what the letters of a section's splits mean.
void terminal_legend(const struct terminal *terminal, const struct section *section, size_t column);
void terminal_split(const struct terminal *terminal, const struct section *section);
void terminal_bands(const struct terminal *terminal, const struct section *section);
void terminal_spread(const struct terminal *terminal, const struct section *section);
void terminal_stacked(const struct terminal *terminal, const struct section *section);
