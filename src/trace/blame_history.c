#include "trace/blame_history.h"

enum { FIRST_CAPACITY = 16 };

struct history history_of_at_most(size_t limit)
{
    return (struct history){.limit = limit, .fineness = (int64_t)limit / 4};
}

// Each site stays with a chance that follows its time, so sums by site stay true on average.
static void join(struct step *early, const struct step *late, uint64_t *seed)
{
    int64_t inside_ns = early->inside_ns + late->inside_ns;
    // With no branch on the chance, which no processor can foresee.
    if (early->site != late->site)
        early->site ^= (early->site ^ late->site) &
                       -(uint32_t)(blame_chance(seed) * inside_ns >= early->inside_ns);
    if (late->cause != NO_THREAD || late->to_ns - early->to_ns >= early->lost_ns)
        early->cause = late->cause;
    early->to_ns = late->to_ns;
    early->inside_ns = inside_ns;
    early->lost_ns += late->lost_ns;
    early->is_spread = true;
}

static void coarsen(struct history *history)
{
    struct step *steps = history->steps.items;
    size_t count = history->steps.count, old_count = count - history->limit / 8, last = 0;
    int64_t now_ns = steps[count - 1].to_ns, from_ns = 0;
    struct step open = steps[0];
    uint64_t seed = history->seed;
    double fineness = (double)history->fineness;
    for (size_t n = 1; n < old_count; n++) {
        if ((double)(steps[n].to_ns - from_ns) * fineness <= now_ns - steps[n].to_ns) {
            join(&open, &steps[n], &seed);
        } else {
            from_ns = open.to_ns;
            steps[last++] = open;
            open = steps[n];
        }
    }
    steps[last] = open;
    history->seed = seed;
    memmove(&steps[last + 1], &steps[old_count], (count - old_count) * sizeof *steps);
    history->steps.count = last + 1 + count - old_count;
}

void history_make_room(struct history *history)
{
    size_t capacity = history->steps.capacity;
    if (capacity < history->limit) {
        history->steps.capacity = capacity ? 2 * capacity : FIRST_CAPACITY;
        history->steps.items =
            memory_resize(history->steps.items, history->steps.capacity, sizeof(struct step));
        return;
    }
    for (coarsen(history); history->steps.count > capacity / 2; coarsen(history))
        history->fineness /= 2;
    if (history->steps.count < capacity / 4)
        history->fineness += history->fineness / 2 + 1;
}

size_t history_after(const struct history *history, int64_t at_ns)
{
    // Most questions are about the last few steps.
    const struct step *steps = history->steps.items;
    size_t high = history->steps.count, reach = 1;
    for (; reach <= high && steps[high - reach].to_ns > at_ns; reach *= 2)
        high -= reach;
    size_t low = reach <= high ? high - reach + 1 : 0;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (steps[middle].to_ns > at_ns)
            high = middle;
        else
            low = middle + 1;
    }
    return low;
}
