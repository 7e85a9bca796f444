#include "runtime/heap/sampling.h"

struct sampling sampling;

uint64_t sampling_start(uint64_t sample_bytes)
{
    sys_unmap(sampling.filter, 1 << FILTER_BITS);
    sampling.filter = sample_bytes ? sys_map(1 << FILTER_BITS) : NULL;
    return sampling.bytes = sampling.filter ? sample_bytes : 0;
}

// Below `limit`, by SplitMix64.
static uint64_t draw(uint64_t limit)
{
    uint64_t bits = heap_thread.random += 0x9e3779b97f4a7c15;
    bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9;
    bits = (bits ^ bits >> 27) * 0x94d049bb133111eb;
    return (unsigned __int128)(bits ^ bits >> 31) * limit >> 64;
}

static void draw_next_byte(void)
{
    uint64_t into_window_bytes = 1 + draw(sampling.bytes);
    heap_thread.to_next_sample_bytes +=
        (int64_t)(heap_thread.window_rest_bytes + into_window_bytes);
    heap_thread.window_rest_bytes = sampling.bytes - into_window_bytes;
}

struct heap_tally sampling_weigh(size_t bytes)
{
    if (bytes >= sampling.bytes)
        return (struct heap_tally){1, bytes};
    if (!heap_thread.random) {
        heap_thread.random = hash_words(arch_ticks(), (uintptr_t)&heap_thread) | 1;
        draw_next_byte();
    }
    uint64_t window_bytes = 0, unit_bytes = bytes + !bytes;
    for (; heap_thread.to_next_sample_bytes <= 0; window_bytes += sampling.bytes)
        draw_next_byte();
    // The count is rounded up or down by chance, in the ratio that leaves it without bias.
    return (struct heap_tally){(window_bytes + draw(unit_bytes)) / unit_bytes,
                               bytes ? window_bytes : 0};
}

void sampling_count(uintptr_t address, int change)
{
    uint8_t *place = sampling_place_of(address), count = __atomic_load_n(place, __ATOMIC_RELAXED);
    while (count != UINT8_MAX && !__atomic_compare_exchange_n(place, &count, count + change, true,
                                                              __ATOMIC_RELAXED, __ATOMIC_RELAXED)) {
    }
}
