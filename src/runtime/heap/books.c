#include "runtime/heap/books.h"

#include "runtime/arch/arch.h"

int64_t books_publish(struct books *books)
{
    struct raw_heap_total *total = books->total;
    uint64_t seen[] = {__atomic_load_n(&total->live_bytes, __ATOMIC_RELAXED),
                       __atomic_load_n(&total->peak_bytes, __ATOMIC_RELAXED)};
    int64_t live_bytes, peak_bytes;
    do {
        live_bytes = (int64_t)seen[0] + books->pending_bytes;
        peak_bytes = (int64_t)seen[1];
    } while (!arch_swap_pair(total, seen, live_bytes,
                             live_bytes > peak_bytes ? live_bytes : peak_bytes));
    books->is_alone = (int64_t)seen[0] == books->left_bytes;
    books->left_bytes = live_bytes;
    books->pending_bytes = 0;

    struct raw_heap_lane *record = books->levels.record;
    if (live_bytes > peak_bytes)
        __atomic_store_n(&total->peak_ns, record->changed_ns[books->levels.space],
                         __ATOMIC_RELAXED);
    if (live_bytes > record->highest_bytes[books->levels.space])
        record->highest_bytes[books->levels.space] = live_bytes;
    return peak_bytes;
}
