#include "analysis/text_io.h"

#include <fnmatch.h>

// The rest of a line's time in libraries is taken to serve the conversion: Fortran's has no names.
static const double least_converting_share = 0.15;
// The slowest libraries make several times as much text in a second.
static const double least_bytes_per_s = 1e6;

static bool converts(const struct profile *profile, uint32_t at)
{
    static const char names[] = "*@(printf|scanf|strto[dfl]|strtoul|::num_put<|::num_get<|"
                                "stream::_M_insert<|stream::_M_extract<|stream::operator>>)*";
    for (; at && !profile->paths.items[at].is_own; at = profile->paths.items[at].parent)
        if (fnmatch(names, profile->paths.items[at].frame.function, FNM_EXTMATCH) == 0)
            return true;
    return false;
}

static bool is_in_library(const struct site *site, const void *context)
{
    const struct path *path = &((const struct profile *)context)->paths.items[site->path];
    return site_is_compute(site) && site->is_main && !path->is_own &&
           (path->line_path || path->origin);
}

static bool is_converting(const struct profile *profile, const struct tally *line)
{
    double converting_s = 0;
    VECTOR_EACH (site, &line->sites)
        converting_s += converts(profile, (*site)->path) ? (*site)->amounts.time_s : 0;
    return converting_s > least_converting_share * line->amounts.time_s;
}

static double moved_bytes(const struct profile *profile)
{
    double bytes = 0;
    VECTOR_EACH (site, &profile->sites)
        if (site->operation->activity == ACTIVITY_IO)
            bytes += site->amounts.in_bytes + site->amounts.out_bytes;
    return bytes;
}

struct tallies text_io_lines(const struct profile *profile)
{
    struct tallies kept = {0};
    AUTO_TALLIES struct tallies all =
        tally_chosen_sites(profile, is_in_library, profile, BY_CALLER);
    VECTOR_EACH (line, &all.rows)
        if (is_converting(profile, line)) {
            kept.time_s += line->amounts.time_s;
            *VECTOR_ADD(&kept.rows) = *line;
            *line = (struct tally){0};
        }
    if (moved_bytes(profile) >= least_bytes_per_s * kept.time_s)
        return kept;
    tallies_deinit(&kept);
    return (struct tallies){0};
}
