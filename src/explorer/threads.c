#include "base/numbering.h"
#include "explorer/parts.h"

uint32_t page_thread_of_id(const struct page_threads *threads, int64_t id)
{
    return (uint32_t)(pair_map_get(&threads->of_id, id, 0) - 1);
}

void page_threads_deinit(struct page_threads *threads)
{
    free(threads->rank.items);
    free(threads->rank_start.items);
    pair_map_deinit(&threads->of_id);
}

// The main threads of a rank's processes follow one another, and count as one.
static void number_threads(const struct profile *profile, struct page_threads *threads)
{
    AUTO_QUERY struct query *row = store_query(
        profile->store,
        "SELECT rank, thread.id, role = 'main' FROM thread JOIN process ON process.id = process"
        " ORDER BY rank, role = 'helper', thread.id",
        NULL);
    bool has_row = query_next(row);
    for (uint32_t rank = 0; rank < profile->ranks.count; rank++) {
        int number = profile->ranks.items[rank].number;
        size_t main = *VECTOR_ADD(&threads->rank_start) = threads->rank.count;
        *VECTOR_ADD(&threads->rank) = rank;
        for (; has_row && query_integer(row, 0) <= number; has_row = query_next(row)) {
            if (query_integer(row, 0) < number)
                continue;
            bool is_main = query_integer(row, 2);
            if (!is_main)
                *VECTOR_ADD(&threads->rank) = rank;
            pair_map_set(&threads->of_id, query_integer(row, 1), 0,
                         is_main ? main + 1 : threads->rank.count);
        }
    }
    *VECTOR_ADD(&threads->rank_start) = threads->rank.count;
}

static void add_ranks(struct page *page, json_t *part)
{
    AUTO_NUMBERING struct numbering names = {0};
    AUTO_VECTOR VECTOR(uint32_t) numbers = {0};
    AUTO_VECTOR VECTOR(uint32_t) host_of = {0};
    VECTOR_EACH (rank, &page->profile->ranks) {
        *VECTOR_ADD(&numbers) = rank->number;
        *VECTOR_ADD(&host_of) = numbering_add_string(&names, rank->host ? rank->host : "");
    }
    json_t *hosts = json_array();
    for (size_t n = 0; n < names.keys.count; n++)
        json_array_append_new(hosts, pack_text(numbering_key(&names, n)));
    json_object_set_new(part, "ranks", PACK_VECTOR(&page->pack, &numbers));
    json_object_set_new(part, "rankHost", PACK_VECTOR(&page->pack, &host_of));
    json_object_set_new(part, "hosts", hosts);
    json_object_set_new(
        part, "rankIsBrief",
        PACK_EACH(&page->pack, uint8_t, rank, &page->profile->ranks, rank->is_brief));
}

json_t *page_threads(struct page *page)
{
    struct page_threads *threads = &page->threads;
    number_threads(page->profile, threads);
    AUTO_FREE uint32_t *numbers = memory_zeroed(threads->rank.count, sizeof *numbers);
    for (size_t n = 0; n < threads->rank.count; n++)
        numbers[n] = n - threads->rank_start.items[threads->rank.items[n]];
    json_t *part = json_object();
    json_object_set_new(part, "rank", PACK_VECTOR(&page->pack, &threads->rank));
    json_object_set_new(part, "number", PACK_COLUMN(&page->pack, numbers, threads->rank.count));
    add_ranks(page, part);
    return part;
}
