#include "runtime/histograms.h"

#include "runtime/sys.h"

void histograms_init(struct histograms *histograms, uint32_t lane)
{
    histograms->size_table = TABLE_OF(RAW_SIZES, lane, struct raw_sizes, RAW_SIZES_FIXED);
    histograms->duration_table =
        TABLE_OF(RAW_DURATIONS, lane, struct raw_durations, RAW_DURATIONS_FIXED);
}

// Counts in the bucket numbered by the highest bit that is set in `scaled`, and gives its number.
static unsigned count_in(struct raw_bucket *buckets, unsigned count, uint64_t scaled,
                         uint64_t amount)
{
    unsigned place = 63 - __builtin_clzll(scaled);
    place = place < count ? place : count - 1;
    buckets[place].count++;
    buckets[place].sum += amount;
    return place;
}

void histograms_add_other_size(struct histograms *histograms, enum raw_channel channel,
                               uint64_t bytes)
{
    static const struct raw_sizes empty; // Too large for the program's stack.
    if (!histograms->sizes && !(histograms->sizes = table_add(&histograms->size_table, &empty)))
        return;
    struct raw_bucket *buckets = histograms->sizes->of[channel];
    unsigned place = count_in(buckets, RAW_SIZE_BUCKETS, bytes ? 4 * bytes - 1 : 1, bytes);
    uint64_t most_bytes = (UINT64_C(1) << place) / 2, least_bytes = place ? most_bytes / 2 + 1 : 0;
    // In this order a jump out of a signal handler leaves no range with another's bucket.
    struct recent_size *recent = &histograms->recent[channel];
    recent->width_bytes = 0;
    SIGNAL_FENCE();
    recent->least_bytes = least_bytes;
    recent->bucket = &buckets[place];
    SIGNAL_FENCE();
    recent->width_bytes = most_bytes - least_bytes + 1;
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
        count_in(durations->of, RAW_DURATION_BUCKETS, spent_ns / RAW_QUICK_CALL_NS, spent_ns);
}
