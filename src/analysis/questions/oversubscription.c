// Did the ranks have cores to run on?
#include "analysis/hosts.h"
#include "analysis/pace.h"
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

// The share of its ranks that have no CPU when all want one.
static double crowding(const struct host *node)
{
    return host_is_crowded(node) ? 1 - node->cpu_count / node->ranks.count : 0;
}

// Adds the ranks of nodes that have more of them than CPUs, and returns the worst such node.
static const struct host *find_crowded(const struct hosts *nodes, struct number_set *ranks)
{
    const struct host *worst = NULL;
    VECTOR_EACH (node, &nodes->all) {
        if (!host_is_crowded(node))
            continue;
        host_add_ranks(node, ranks);
        worst = !worst || crowding(node) > crowding(worst) ? node : worst;
    }
    return worst;
}

static const char *describe_crowding(const struct host *node, struct document *document)
{
    return document_format(document, "Host %s ran %zu ranks on %.0f CPU%s", node->name,
                           node->ranks.count, node->cpu_count, node->cpu_count > 1 ? "s" : "");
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

// Waiting for a core inside MPI is not measured. On a crowded node it must be there all the same,
// and it is put at the crowding's share of the MPI time that no rank escapes.
static double gain_s(const struct profile *profile, const struct host *crowded)
{
    AUTO_FREE double *saved_s = memory_zeroed(profile->ranks.count, sizeof *saved_s);
    double least_mpi_s = INFINITY;
    VECTOR_EACH (rank, &profile->ranks) {
        saved_s[rank - profile->ranks.items] = rank->split.seconds[ACTIVITY_CPU_WAIT];
        least_mpi_s = fmin(least_mpi_s, rank->split.seconds[ACTIVITY_MPI]);
    }
    return pace_gain_s(profile, saved_s) + (crowded ? crowding(crowded) * least_mpi_s : 0);
}

// As it is if these ranks are those of a slow node.
static bool is_advised(const struct document *document, const struct finding *advice)
{
    VECTOR_EACH (finding, &document->findings)
        if (strcmp(finding->kind, advice->kind) == 0 && strcmp(finding->ranks, advice->ranks) == 0)
            return true;
    return false;
}

void answer_oversubscription(const struct profile *profile, struct document *document)
{
    AUTO_HOSTS struct hosts nodes = hosts_of(profile);
    AUTO_NUMBER_SET struct number_set ranks = {0};
    const struct host *crowded = find_crowded(&nodes, &ranks);
    VECTOR_EACH (rank, &profile->ranks)
        if (is_starved(&rank->split))
            number_set_add(&ranks, rank->number);
    if (!ranks.ranges.count)
        return;
    const char *set = document_own(document, number_set_format(&ranks));
    struct finding advice = {
        .severity = SEVERITY_ADVICE,
        .kind = "oversubscription",
        .message = document_format(document,
                                   "%s. Give each rank and thread a core that nothing else uses.",
                                   crowded ? describe_crowding(crowded, document)
                                           : describe_waiting(profile, &ranks, document)),
        .ranks = set,
        .gain_s = gain_s(profile, crowded),
    };
    if ((crowded || pace_is_worth(profile, advice.gain_s)) && !is_advised(document, &advice))
        document_add_finding(document, advice);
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
