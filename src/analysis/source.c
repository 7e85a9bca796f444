#include "analysis/source.h"

#include "analysis/lookups.h"

#include <limits.h>

const char *source_of_path(const struct profile *profile, const struct path *path,
                           struct document *document)
{
    int64_t file = profile->source_files.items[path->file].id;
    AUTO_QUERY struct query *query =
        store_query(profile->store,
                    "SELECT trim(text, char(9, 13, 32)) FROM source_line"
                    " WHERE file = ? AND line = ?",
                    (struct value[]){SQL_INTEGER(file), SQL_INTEGER(path->frame.line)});
    return query_next(query) ? document_format(document, "%s", query_text(query, 0)) : NULL;
}

static const struct form listing_form = {
    .chapter = "Source",
    .layout = LAYOUT_LISTING,
    .columns = COLUMNS({NULL, "Line", UNIT_INDEX, 0}, {NULL, "Share", UNIT_SHARE, 0},
                       {NULL, "Compute", UNIT_SECONDS, 0}, {NULL, "In calls", UNIT_SECONDS, 0},
                       {NULL, "Source", UNIT_CODE, 0}),
};

struct listed_line {
    int number;
    const struct tally *tally;
    const char *text;
};

struct listing {
    VECTOR(struct listed_line) lines; // A line's time and its text come as two.
};

static int first_line_first(const void *a, const void *b)
{
    return COMPARE(((const struct listed_line *)a)->number,
                   ((const struct listed_line *)b)->number);
}

static struct listing gather_lines(const struct profile *profile, const struct tallies *lines,
                                   uint32_t file, struct document *document)
{
    struct listing listing = {0};
    VECTOR_EACH (tally, &lines->rows) {
        const struct path *path = &profile->paths.items[tally->path->line_path];
        if (path->file == file)
            *VECTOR_ADD(&listing.lines) = (struct listed_line){path->frame.line, tally, NULL};
    }
    AUTO_QUERY struct query *query = store_query(
        profile->store, "SELECT line, rtrim(text, char(9, 13, 32)) FROM source_line WHERE file = ?",
        &SQL_INTEGER(profile->source_files.items[file].id));
    while (query_next(query))
        *VECTOR_ADD(&listing.lines) =
            (struct listed_line){(int)fmin(query_amount(query, 0), INT_MAX), NULL,
                                 document_format(document, "%s", query_text(query, 1))};
    VECTOR_SORT(&listing.lines, first_line_first);
    return listing;
}

static void add_line(struct section *section, const struct profile *profile,
                     const struct listed_line *line)
{
    double compute_s = line->tally ? line->tally->compute_s : 0;
    double calls_s = line->tally ? line->tally->amounts.time_s - compute_s : 0;
    SECTION_ADD_ROW(section, NUMBER(line->number),
                    NUMBER(compute_s > 0 ? share_of(compute_s, profile->compute_s) : NAN),
                    NUMBER(compute_s > 0 ? compute_s : NAN), NUMBER(calls_s > 0 ? calls_s : NAN),
                    TEXT(line->text));
}

struct section *source_list(const struct profile *profile, const struct tallies *lines,
                            uint32_t file, const struct number_set *shown,
                            struct document *document)
{
    struct section *section = document_add_section(document, &listing_form);
    section->form.title = profile->source_files.items[file].path;
    if (profile->source_files.items[file].is_newer)
        section->form.caption = "This file changed after the build, so its lines may have moved.";
    AUTO_VECTOR struct listing listing = gather_lines(profile, lines, file, document);
    VECTOR_EACH (line, &listing.lines) {
        struct listed_line *next = line + 1;
        if (next < listing.lines.items + listing.lines.count && next->number == line->number) {
            next->tally = next->tally ? next->tally : line->tally;
            next->text = next->text ? next->text : line->text;
        } else if (!shown || number_set_has(shown, line->number)) {
            add_line(section, profile, line);
        }
    }
    return section;
}

void look_up_source(const struct profile *profile, uint32_t file, struct document *document)
{
    AUTO_TALLIES struct tallies lines = tally_sites(profile, site_has_path, BY_LINE);
    struct section *listing = source_list(profile, &lines, file, NULL, document);
    for (size_t row = 0; row < listing->row_count; row++)
        if (section_row(listing, row)[listing->column_count - 1].text)
            return;
    listing->form.caption = "The run does not hold this source: it was made with --no-source, or "
                            "the file could not be read then.";
}
