// A heap lane's part in one space's total and peak.
//
// A thread keeps its changes to itself until they come to RAW_HEAP_STEP_BYTES, so that threads
// seldom write to the same memory. While no other thread does even that, it also makes known each
// change that raises the peak, which is then exact.
#pragma once

#include "runtime/heap/levels.h"

struct books {
    struct raw_heap_total *total;
    int64_t pending_bytes;  // Not yet in the total.
    int64_t left_bytes;     // The total as this lane last left it.
    bool is_alone;          // It had then found the total as it had left it before.
    int64_t to_clock_bytes; // The clock is read when this much more has changed.
    struct levels levels;
};

// Adds what is pending to the total. Gives the peak as it was just before.
int64_t books_publish(struct books *books);

// What each change counts for towards reading the clock, beside its bytes.
enum { CHANGE_BYTES = 128 };

// The site is one of this lane's. With the change, its path holds `held_bytes` in all lanes.
HOT void books_change(struct books *books, struct heap_site *site, int64_t bytes,
                      int64_t held_bytes)
{
    const struct raw_heap_total *total = books->total;
    int64_t live_bytes = __atomic_load_n(&total->live_bytes, __ATOMIC_RELAXED);
    books->pending_bytes += bytes;
    books->to_clock_bytes -= __builtin_llabs(held_bytes - site->raw.held_bytes) + CHANGE_BYTES;
    if (UNLIKELY(books->to_clock_bytes < 0)) {
        books->to_clock_bytes = RAW_HEAP_STEP_BYTES;
        levels_advance(&books->levels, live_bytes + books->pending_bytes);
    }
    int64_t peak_bytes = __atomic_load_n(&total->peak_bytes, __ATOMIC_RELAXED);
    if (__builtin_llabs(books->pending_bytes) >= RAW_HEAP_STEP_BYTES ||
        (live_bytes + books->pending_bytes > peak_bytes && books->is_alone))
        peak_bytes = books_publish(books);
    struct raw_heap_site *raw = &site->raw;
    raw->earlier_bytes = raw->seen_peak_bytes == peak_bytes ? raw->earlier_bytes : raw->live_bytes;
    raw->seen_peak_bytes = peak_bytes;
    raw->live_bytes += bytes;
    levels_note_change(&books->levels, site, held_bytes);
}

HOT void books_change_own(struct books *books, struct heap_site *site, int64_t bytes)
{
    books_change(books, site, bytes,
                 site->raw.live_bytes + bytes -
                     __atomic_load_n(&site->freed_elsewhere_bytes, __ATOMIC_RELAXED));
}
