// Did the ranks, and their threads and children, have cores to run on?
#include "analysis/hosts.h"
#include "analysis/pace.h"
#include "analysis/questions.h"

// Waiting for a core shows only outside the timed calls, so it is weighed against compute. The
// other two bounds keep a short or idle job, which any busy machine delays a little, out of it.
static const double least_share_of_runnable = 0.1, least_share_of_life = 0.02, least_wait_s = 0.05;

// All the threads of a rank's processes, but for MPI's own.
struct demand {
    double compute_s;
    double wait_s;
    double longest_compute_s; // Of one thread, as is the next.
    double longest_runnable_s;
    double cpu_count; // Those that it may use.
};

// One for each of the profile's ranks, in an array for the caller to free.
static struct demand *read_demands(const struct profile *profile)
{
    struct demand *demands = memory_zeroed(profile->ranks.count, sizeof *demands);
    AUTO_QUERY struct query *query =
        store_query(profile->store,
                    "SELECT rank, total(compute_s), total(cpu_wait_s), max(compute_s),"
                    " max(compute_s + cpu_wait_s), max(allowed_cpus) FROM thread"
                    " JOIN process ON process.id = process WHERE role != 'helper' GROUP BY rank",
                    NULL);
    while (query_next(query)) {
        const struct rank *rank = profile_rank(profile, query_integer(query, 0));
        if (rank)
            demands[rank - profile->ranks.items] = (struct demand){
                query_amount(query, 1), query_amount(query, 2), query_amount(query, 3),
                query_amount(query, 4), fmax(1, query_amount(query, 5))};
    }
    return demands;
}

static bool waits_much(double wait_s, double compute_s, double life_s)
{
    return wait_s >= least_wait_s && wait_s >= least_share_of_life * life_s &&
           wait_s >= least_share_of_runnable * (wait_s + compute_s);
}

static bool is_starved(const struct split *split, const struct demand *demand)
{
    double life_s = split_total(split);
    return waits_much(split->seconds[ACTIVITY_CPU_WAIT], split->seconds[ACTIVITY_COMPUTE],
                      life_s) ||
           waits_much(demand->wait_s, demand->compute_s, life_s);
}

// How much sooner a rank would end with a core for each thread. Threads that live side by side
// gain what the longest does. Many that follow one another, as under make, gain their share of
// waiting in the time for which they kept the CPUs busy.
static double rank_gain_s(const struct split *split, const struct demand *demand)
{
    double life_s = split_total(split);
    double side_by_side_s = demand->longest_runnable_s - demand->longest_compute_s;
    double in_turn_s = share_of(demand->wait_s, demand->wait_s + demand->compute_s) *
                       fmin(life_s, demand->compute_s / demand->cpu_count);
    return fmax(split->seconds[ACTIVITY_CPU_WAIT],
                fmin(fmax(side_by_side_s, in_turn_s), life_s - demand->longest_compute_s));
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

static const char *describe_crowding(const struct hosts *nodes, const struct host *worst,
                                     struct document *document)
{
    size_t count = 0;
    VECTOR_EACH (node, &nodes->all)
        count += host_is_crowded(node);
    const char *example =
        document_format(document, "%s ran %zu ranks on %.0f CPU%s", worst->name, worst->ranks.count,
                        worst->cpu_count, worst->cpu_count > 1 ? "s" : "");
    if (count == 1)
        return document_format(document, "Host %s", example);
    return document_format(document, "%zu of %zu hosts had more ranks than CPUs: %s", count,
                           nodes->all.count, example);
}

static const char *describe_waiting(const struct profile *profile, const struct demand *demands,
                                    const struct number_set *ranks, struct document *document)
{
    struct split sum = {0};
    double wait_s = 0, runnable_s = 0;
    VECTOR_EACH (rank, &profile->ranks) {
        const struct demand *demand = &demands[rank - profile->ranks.items];
        if (!number_set_has(ranks, rank->number))
            continue;
        split_add(&sum, &rank->split, 1);
        wait_s += demand->wait_s;
        runnable_s += demand->wait_s + demand->compute_s;
    }
    if (sum.seconds[ACTIVITY_CPU_WAIT] < 0.9 * wait_s)
        return document_format(document,
                               "Threads and children had no core for %.0f%% of the time that they "
                               "were ready to run",
                               100 * share_of(wait_s, runnable_s));
    return document_format(document, "%s had no core for %.0f%% of the time",
                           number_set_count(ranks) > 1 ? "Ranks" : "A main thread",
                           100 * share_of(sum.seconds[ACTIVITY_CPU_WAIT], split_total(&sum)));
}

// Waiting for a core inside MPI is not measured. On a crowded node it must be there all the same,
// and it is put at the crowding's share of the MPI time that no rank escapes.
static double gain_s(const struct profile *profile, const struct demand *demands,
                     const struct host *crowded)
{
    AUTO_FREE double *saved_s = memory_zeroed(profile->ranks.count, sizeof *saved_s);
    double least_mpi_s = INFINITY;
    VECTOR_EACH (rank, &profile->ranks) {
        size_t index = rank - profile->ranks.items;
        saved_s[index] = rank_gain_s(&rank->split, &demands[index]);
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
    AUTO_FREE struct demand *demands = read_demands(profile);
    const struct host *crowded = find_crowded(&nodes, &ranks);
    VECTOR_EACH (rank, &profile->ranks)
        if (is_starved(&rank->split, &demands[rank - profile->ranks.items]))
            number_set_add(&ranks, rank->number);
    if (!ranks.ranges.count)
        return;
    const char *set = document_own(document, number_set_format(&ranks));
    struct finding advice = {
        .severity = SEVERITY_ADVICE,
        .kind = "oversubscription",
        .message = document_format(document, "%s. Give each %s a core of its own.",
                                   crowded ? describe_crowding(&nodes, crowded, document)
                                           : describe_waiting(profile, demands, &ranks, document),
                                   crowded ? "rank" : "thread"),
        .ranks = set,
        .gain_s = gain_s(profile, demands, crowded),
    };
    if ((crowded || pace_is_worth(profile, advice.gain_s)) && !is_advised(document, &advice))
        document_add_finding(document, advice);
    document_add_finding(
        document,
        (struct finding){
            .severity = SEVERITY_NOTE,
            .kind = "not_measured",
            .message = "Cores were oversubscribed, so the shares of time may not be true.",
            .ranks = set,
        });
}
