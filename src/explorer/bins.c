#include "explorer/bins.h"

// Far more than a run has. It bounds the room that each row of a page takes.
enum { MOST_PAGE_BINS = 4096 };

struct page_bins page_bins_read(const struct profile *profile)
{
    const struct selection *selection = profile->selection;
    double from_s = selection->has_window ? selection->from_s : 0;
    double to_s = selection->has_window ? selection->to_s : INFINITY;
    AUTO_QUERY struct query *row =
        store_query(profile->store,
                    "SELECT id, from_s, to_s FROM bin WHERE to_s > ? AND from_s < ? ORDER BY id",
                    (struct value[]){SQL_REAL(from_s), SQL_REAL(to_s)});
    struct page_bins bins = {0};
    while (bins.count < MOST_PAGE_BINS && query_next(row)) {
        double start_s = fmax(from_s, query_amount(row, 1));
        double end_s = fmin(to_s, query_amount(row, 2));
        if (end_s <= start_s)
            break;
        if (!bins.count++) {
            bins.first_id = query_integer(row, 0);
            *VECTOR_ADD(&bins.edges_s) = start_s;
        }
        *VECTOR_ADD(&bins.edges_s) = from_s = end_s;
        *VECTOR_ADD(&bins.share) =
            (end_s - start_s) / (query_amount(row, 2) - query_amount(row, 1));
    }
    return bins;
}

void page_bins_deinit(struct page_bins *bins)
{
    free(bins->edges_s.items);
    free(bins->share.items);
}

uint64_t page_bin_of_id(const struct page_bins *bins, int64_t id)
{
    return (uint64_t)id - (uint64_t)bins->first_id;
}
