// How much of the ranks' time is useful? These are the POP project's metrics.
#include "analysis/questions.h"

static const struct form efficiency_form = {
    .key = "efficiency",
    .chapter = "MPI",
    .title = "Efficiency",
    .caption = "From MPI_Init to MPI_Finalize. Load balance is the mean time outside MPI over the "
               "longest; communication is that longest over the whole; parallel is their product.",
    .layout = LAYOUT_RECORD,
    .columns = COLUMNS({"load_balance", "Load balance", UNIT_SHARE, 0},
                       {"communication", "Communication", UNIT_SHARE, 0},
                       {"parallel", "Parallel", UNIT_SHARE, 0}),
};

// It gives no row unless every rank was recorded through one whole life of MPI.
static const char useful_time_sql[] =
    "SELECT avg(useful_s), max(useful_s), max(span_s) FROM ("
    " SELECT rank, mpi_ending_s - mpi_started_s AS span_s, total(mpi_s) AS mpi_s,"
    "  max(0, mpi_ending_s - mpi_started_s - total(mpi_s * (role = 'main'))) AS useful_s"
    " FROM process JOIN thread ON process = process.id, run_row"
    " WHERE mpi_ending_s > mpi_started_s AND mpi_started_s >= from_s"
    "  AND mpi_ending_s <= ifnull(to_s, mpi_ending_s) GROUP BY process.id)"
    " GROUP BY NULL HAVING count(*) = (SELECT rank_count FROM run_row)"
    " AND count(DISTINCT rank) = count(*) AND total(mpi_s) > 0";

void answer_efficiency(const struct profile *profile, struct document *document)
{
    AUTO_QUERY struct query *query = store_query(profile->store, useful_time_sql, NULL);
    if (!query_next(query))
        return;
    double mean_s = query_amount(query, 0), most_s = query_amount(query, 1);
    double span_s = query_amount(query, 2);
    SECTION_ADD_ROW(document_add_section(document, &efficiency_form),
                    NUMBER(share_of(mean_s, most_s)), NUMBER(share_of(most_s, span_s)),
                    NUMBER(share_of(mean_s, span_s)));
}
