// The numbers by which a page refers to threads.
#pragma once

#include "base/pair_map.h"
#include "base/vector.h"
#include "record/event.h"

// Threads are in order of rank. A rank has at least one, and its first is its main thread.
struct page_threads {
    VECTOR(uint32_t) rank;       // An index of the profile's.
    VECTOR(uint32_t) rank_start; // Each rank's first, and then the number of threads.
    struct pair_map of_id;       // From the id in the run file, plus one.
};

// NO_THREAD if the page does not have it.
uint32_t page_thread_of_id(const struct page_threads *threads, int64_t id);
void page_threads_deinit(struct page_threads *threads);
