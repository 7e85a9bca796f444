#include "trace/sweep.h"

struct sweep_tape {
    struct event event;
    struct tape_reader reader;
};

// Puts a turn in place of the first, and lets it sink.
static inline void replace_first(struct sweep *sweep, struct sweep_turn turn)
{
    struct sweep_turn *heap = sweep->heap.items;
    size_t place = 0;
    for (size_t child; (child = 2 * place + 1) < sweep->heap.count; place = child) {
        child += child + 1 < sweep->heap.count && heap[child + 1].key < heap[child].key;
        if (heap[child].key >= turn.key)
            break;
        heap[place] = heap[child];
    }
    heap[place] = turn;
}

static int by_key(const void *left, const void *right)
{
    const struct sweep_turn *a = left, *b = right;
    return a->key != b->key ? COMPARE(a->key, b->key) : COMPARE(a->tape, b->tape);
}

void sweep_init(struct sweep *sweep, const struct trace *trace, struct store *store,
                bool wants_samples)
{
    size_t track_count = wants_samples ? TRACK_COUNT : 1;
    *sweep = (struct sweep){.tape_count = trace->threads.count * track_count};
    sweep->tapes = memory_zeroed(sweep->tape_count, sizeof *sweep->tapes);
    for (size_t n = 0; n < sweep->tape_count; n++) {
        struct sweep_tape *tape = &sweep->tapes[n];
        tape->reader = tape_reader_at(trace, store, n / track_count, n % track_count, 0);
        if (tape_next(&tape->reader, &tape->event))
            *VECTOR_ADD(&sweep->heap) = (struct sweep_turn){2 * tape->event.enter_ns, n};
    }
    VECTOR_SORT(&sweep->heap, by_key);
}

void sweep_deinit(struct sweep *sweep)
{
    for (size_t n = 0; n < sweep->tape_count; n++)
        tape_reader_deinit(&sweep->tapes[n].reader);
    free(sweep->tapes);
    free(sweep->heap.items);
}

static inline void move_on(struct sweep *sweep)
{
    struct sweep_turn turn = sweep->heap.items[0];
    struct sweep_tape *tape = &sweep->tapes[turn.tape];
    if (turn.key % 2 == 0)
        turn.key = 2 * tape->event.leave_ns + 1;
    else if (tape_next(&tape->reader, &tape->event))
        turn.key = 2 * tape->event.enter_ns;
    else
        turn = sweep->heap.items[--sweep->heap.count];
    replace_first(sweep, turn);
}

bool sweep_next(struct sweep *sweep, struct edge *edge)
{
    if (sweep->has_begun && sweep->heap.count)
        move_on(sweep);
    sweep->has_begun = true;
    if (!sweep->heap.count)
        return false;
    struct sweep_turn turn = sweep->heap.items[0];
    struct sweep_tape *tape = &sweep->tapes[turn.tape];
    *edge = (struct edge){tape->reader.thread, turn.key % 2, (int64_t)(turn.key / 2), &tape->event};
    return true;
}
