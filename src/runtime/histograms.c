#include "runtime/histograms.h"

void histograms_init(struct histograms *histograms, uint32_t lane)
{
    histograms->size_table = TABLE_OF(RAW_SIZES, lane, struct raw_sizes, RAW_SIZES_FIXED);
    histograms->duration_table =
        TABLE_OF(RAW_DURATIONS, lane, struct raw_durations, RAW_DURATIONS_FIXED);
}

struct raw_sizes *histograms_make_sizes(struct histograms *histograms)
{
    static const struct raw_sizes empty; // Too large for the program's stack.
    return histograms->sizes = table_add(&histograms->size_table, &empty);
}

void histograms_add_duration(struct histograms *histograms, const struct raw_cost *cost,
                             uint64_t spent_ns)
{
    uint32_t id = table_id_of(cost, sizeof *cost);
    struct raw_durations *durations = index_find(&histograms->duration_index, id, 0);
    if (!durations &&
        (durations = table_add(&histograms->duration_table, &(struct raw_durations){.cost = id})))
        index_add(&histograms->duration_index, id, 0, durations);
    if (durations)
        histograms_count(durations->of, RAW_DURATION_BUCKETS, spent_ns / RAW_QUICK_CALL_NS,
                         spent_ns);
}
