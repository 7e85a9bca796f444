// Did the ranks have cores to run on?
#include "analysis/questions.h"

// Waiting for a core shows only outside the timed calls, so it is weighed against compute. The
// other two bounds keep a short or idle job, which any busy machine delays a little, out of it.
static const double least_share_of_runnable = 0.1, least_share_of_life = 0.02, least_wait_s = 0.05;

static bool is_starved(const struct split *split)
{
    double wait_s = split->seconds[ACTIVITY_CPU_WAIT];
    return wait_s >= least_wait_s && wait_s >= least_share_of_life * split_total(split) &&
           wait_s >= least_share_of_runnable * (wait_s + split->seconds[ACTIVITY_COMPUTE]);
}

// Adds the ranks of hosts that have more of them than CPUs, and describes the worst such host.
static const char *find_crowded_hosts(const struct profile *profile, struct number_set *ranks,
                                      struct document *document)
{
    AUTO_QUERY struct query *query = store_query(
        profile->store,
        "SELECT rank, name, ranks, cpu_count FROM process JOIN host ON host.id = host"
        " JOIN (SELECT host, count(DISTINCT rank) AS ranks FROM process GROUP BY host) USING(host)"
        " WHERE ranks > cpu_count AND cpu_count > 0 ORDER BY 1.0 * ranks / cpu_count DESC, rank",
        NULL);
    const char *worst = NULL;
    while (query_next(query)) {
        const struct rank *rank = profile_rank(profile, query_integer(query, 0));
        if (rank)
            number_set_add(ranks, rank->number);
        if (!worst)
            worst = document_format(document, "%s ran %.0f ranks on %.0f CPU%s",
                                    query_text(query, 1), query_amount(query, 2),
                                    query_amount(query, 3), query_amount(query, 3) > 1 ? "s" : "");
    }
    return worst;
}

static const char *describe_waiting(const struct profile *profile, const struct number_set *ranks,
                                    struct document *document)
{
    struct split sum = {0};
    VECTOR_EACH (rank, &profile->ranks)
        if (number_set_has(ranks, rank->number))
            split_add(&sum, &rank->split, 1);
    return document_format(document, "%s ready to run but had no core for %.0f%% of the time",
                           number_set_count(ranks) > 1 ? "Ranks were" : "A main thread was",
                           100 * share_of(sum.seconds[ACTIVITY_CPU_WAIT], split_total(&sum)));
}

// Any time in a call that waits may have been time without a core, its own or a partner's.
static double most_to_gain_s(const struct profile *profile)
{
    const double *seconds = profile->split.seconds;
    return fmin(profile->wall_s, seconds[ACTIVITY_CPU_WAIT] + seconds[ACTIVITY_MPI] +
                                     seconds[ACTIVITY_IO] + seconds[ACTIVITY_SYNC]);
}

void answer_oversubscription(const struct profile *profile, struct document *document)
{
    AUTO_NUMBER_SET struct number_set ranks = {0};
    const char *crowded = find_crowded_hosts(profile, &ranks, document);
    VECTOR_EACH (rank, &profile->ranks)
        if (is_starved(&rank->split))
            number_set_add(&ranks, rank->number);
    if (!ranks.ranges.count)
        return;
    const char *set = document_own(document, number_set_format(&ranks));
    const char *advice = document_format(
        document, "%s%s. Run fewer ranks or threads, or on cores that nothing else uses.",
        crowded ? "Host " : "", crowded ? crowded : describe_waiting(profile, &ranks, document));
    document_add_finding(document, (struct finding){.severity = SEVERITY_ADVICE,
                                                    .kind = "oversubscription",
                                                    .message = advice,
                                                    .ranks = set,
                                                    .gain_s = most_to_gain_s(profile),
                                                    .gain_is_bound = true});
    document_add_finding(
        document, (struct finding){
                      .severity = SEVERITY_NOTE,
                      .kind = "not_measured",
                      .message = "Cores were oversubscribed. The split is from clocks, so MPI and "
                                 "I/O times include waiting for a core, and the shares of "
                                 "functions may not be true. Use fewer ranks, or --rate 1000.",
                      .ranks = set,
                  });
}
