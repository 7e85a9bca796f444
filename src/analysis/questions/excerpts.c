// What does the code around the hottest lines look like?
#include "analysis/questions.h"
#include "analysis/source.h"

#include <limits.h>

enum { MOST_LINES = 8, CONTEXT_LINES = 3 };
static const double least_share = 0.02;

struct excerpt {
    uint32_t file;
    struct number_set lines;
};

void answer_excerpts(const struct profile *profile, struct document *document)
{
    struct excerpt excerpts[MOST_LINES] = {0};
    size_t taken = 0;
    AUTO_TALLIES struct tallies hottest = tally_sites(profile, site_is_compute, BY_LINE);
    VECTOR_EACH (tally, &hottest.rows) {
        if (taken == MOST_LINES || tally->compute_s <= least_share * profile->compute_s)
            break;
        const struct path *path = &profile->paths.items[tally->path->line_path];
        if (!tally->path->frame.answering || !source_of_path(profile, path, document))
            continue;
        struct excerpt *excerpt = excerpts;
        while (excerpt->file && excerpt->file != path->file)
            excerpt++;
        excerpt->file = path->file;
        number_set_add_range(&excerpt->lines, path->frame.line - CONTEXT_LINES,
                             (int)fmin((double)path->frame.line + CONTEXT_LINES, INT_MAX));
        taken++;
    }
    AUTO_TALLIES struct tallies lines = tally_sites(profile, site_has_path, BY_LINE);
    for (size_t i = 0; i < MOST_LINES && excerpts[i].file; i++) {
        source_list(profile, &lines, excerpts[i].file, &excerpts[i].lines, document);
        number_set_deinit(&excerpts[i].lines);
    }
}
