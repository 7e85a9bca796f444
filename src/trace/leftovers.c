#include "trace/leftovers.h"

// What blocked a thread is always listed. Of the rest this many kinds are.
enum { MOST_FREE_ROWS = 1000 };

struct leftover_row {
    struct leftover first;
    uint64_t count;
};

void leftovers_deinit(struct leftovers *leftovers)
{
    VECTOR_EACH (row, &leftovers->rows)
        free((char *)row->first.peers);
    free(leftovers->rows.items);
    numbering_deinit(&leftovers->keys);
}

void leftovers_list(struct leftovers *leftovers, const struct leftover *leftover)
{
    const char *peers = leftover->peers;
    int64_t key[] = {leftover->kind,         leftover->arrival.thread,
                     leftover->arrival.site, leftover->communicator,
                     leftover->tag,          leftover->bytes,
                     leftover->is_blocked,   peers ? (int64_t)hash_bytes(peers, strlen(peers)) : 0};
    size_t number = numbering_find(&leftovers->keys, key, sizeof key);
    if (number != NUMBERING_NONE) {
        struct leftover_row *row = &leftovers->rows.items[number];
        row->count++;
        if (leftover->arrival.at_ns < row->first.arrival.at_ns)
            row->first.arrival = leftover->arrival;
    } else if (leftover->is_blocked || leftovers->free_rows++ < MOST_FREE_ROWS) {
        numbering_add(&leftovers->keys, key, sizeof key);
        struct leftover_row *row = VECTOR_ADD(&leftovers->rows);
        *row = (struct leftover_row){*leftover, 1};
        row->first.peers = peers ? string_copy(peers) : NULL;
    }
}

void leftovers_store(const struct leftovers *leftovers, const struct trace *trace)
{
    static const char *const kinds[] = {"send", "receive", "collective"};
    VECTOR_EACH (row, &leftovers->rows) {
        const struct leftover *first = &row->first;
        STORE_RUN(trace->store, "INSERT INTO unmatched VALUES(?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
                  SQL_TEXT(kinds[first->kind]),
                  SQL_INTEGER(trace->threads.items[first->arrival.thread].id),
                  SQL_INTEGER(trace->sites.items[first->arrival.site].path),
                  SQL_INTEGER(first->communicator), SQL_TEXT(first->peers),
                  first->tag == PART_ANY ? SQL_NULL : SQL_INTEGER(first->tag),
                  first->bytes < 0 ? SQL_NULL : SQL_INTEGER(first->bytes), SQL_INTEGER(row->count),
                  SQL_REAL(first->arrival.at_ns / 1e9), SQL_INTEGER(first->is_blocked));
    }
}
