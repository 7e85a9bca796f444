#include "analysis/stories.h"

#include "analysis/pace.h"

enum { MOST_CAUSES = 6 };

// Of the time. Ranks with equal work never arrive quite together, so it takes more where they take
// turns, and more still where no cause stands out.
static const double least_steady_share = 0.03, least_turning_share = 0.07, least_rest_share = 0.12;
static const double turning_share = 1.0 / 3;

static bool is_parked(const struct wait_site *site)
{
    return site->parked_s > site->by_rank.time_s / 2;
}

static bool is_same_call(const struct profile *profile, const struct wait_site *a,
                         const struct wait_site *b)
{
    const struct path *of_a = &profile->paths.items[a->path],
                      *of_b = &profile->paths.items[b->path];
    const struct path *line_a = &profile->paths.items[of_a->line_path];
    const struct path *line_b = &profile->paths.items[of_b->line_path];
    return of_a->function == of_b->function && line_a->file == line_b->file &&
           line_a->frame.line == line_b->frame.line &&
           cause_function_of(profile, a->path) == cause_function_of(profile, b->path);
}

static struct story story_of(const struct profile *profile, struct cause cause,
                             enum parties parties)
{
    const struct waits *waits = profile->waits;
    struct story story = {cause, .cost_s = cause.time_s / waits->party_count[parties]};
    AUTO_SUMS struct sums sites = {0};
    double own_s = 0;
    VECTOR_EACH (delay, &cause.delays.all) {
        sums_add(&sites, (*delay)->site - waits->sites.items, (*delay)->time_s);
        sums_add(&story.by_rank, (*delay)->rank, (*delay)->time_s);
        own_s += number_set_has(&cause.ranks, (*delay)->rank) ? (*delay)->time_s : 0;
    }
    story.site = &waits->sites.items[sums_top(&sites).key];
    VECTOR_EACH (sum, &sites.rows)
        if (is_same_call(profile, story.site, &waits->sites.items[sum->key]))
            story.site_share += share_of(sum->time_s, sites.time_s);
    story.waiters = waits_main_ranks(&story.by_rank);
    story.takes_turns = parties == AMONG_RANKS && own_s > turning_share * cause.time_s;
    return story;
}

static void story_deinit(struct story *story)
{
    cause_deinit(&story->cause);
    sums_deinit(&story->by_rank);
    number_set_deinit(&story->waiters);
}

static void keep_if_worth(const struct profile *profile, struct story story,
                          struct stories *stories)
{
    double whole_s = story.cost_s / profile->waits->covered_share;
    double least_share = !story.cause.ranks.ranges.count ? least_rest_share
                         : story.takes_turns             ? least_turning_share
                                                         : least_steady_share;
    if (pace_is_worth(profile, whole_s) && whole_s >= least_share * split_total(&profile->split))
        *VECTOR_ADD(&stories->all) = story;
    else
        story_deinit(&story);
}

static void add_stories(const struct profile *profile, enum parties parties,
                        struct stories *stories)
{
    struct cause rest = {0};
    VECTOR_EACH (site, &profile->waits->sites)
        if (site->pattern->parties == parties && !is_parked(site))
            VECTOR_EACH (delay, &site->delays)
                *VECTOR_ADD(&rest.delays.all) = delay;
    size_t before = stories->all.count;
    struct delays left = {0};
    VECTOR_EACH (delay, &rest.delays.all) {
        *VECTOR_ADD(&left.all) = *delay;
        rest.time_s += (*delay)->time_s;
    }
    for (int i = 0; i < MOST_CAUSES && left.all.count; i++)
        keep_if_worth(profile, story_of(profile, cause_take(profile, &left), parties), stories);
    free(left.all.items);
    if (stories->all.count == before && rest.time_s > 0)
        keep_if_worth(profile, story_of(profile, rest, parties), stories);
    else
        cause_deinit(&rest);
}

static int costliest_first(const void *left, const void *right)
{
    const struct story *a = left, *b = right;
    int order = COMPARE(b->cost_s, a->cost_s);
    return order ? order : COMPARE(a->cause.path, b->cause.path);
}

struct stories stories_of(const struct profile *profile)
{
    struct stories stories = {0};
    for (int parties = 0; profile->waits && parties < PARTIES_COUNT; parties++)
        add_stories(profile, parties, &stories);
    VECTOR_SORT(&stories.all, costliest_first);
    return stories;
}

void stories_deinit(struct stories *stories)
{
    VECTOR_EACH (story, &stories->all)
        story_deinit(story);
    free(stories->all.items);
}

double stories_waiting_share(const struct profile *profile)
{
    const struct waits *waits = profile->waits;
    double lost_s[PARTIES_COUNT] = {0}, most_s = 0;
    VECTOR_EACH (site, &waits->sites) {
        enum parties parties = site->pattern->parties;
        lost_s[parties] += is_parked(site) ? 0 : site->by_rank.time_s;
        most_s = fmax(most_s, lost_s[parties] / waits->party_count[parties]);
    }
    return fmin(1, most_s / waits_covered_s(profile));
}
