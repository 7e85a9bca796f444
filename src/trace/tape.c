#include "trace/tape.h"

#include <sys/param.h>

enum {
    // Every thread has a block in memory during a sweep. Below this size they pack much worse.
    BLOCK_BYTES = 16 << 10,
    KEPT_ZSTD_LEVEL = 1,
    SCRATCH_ZSTD_LEVEL = -20,
};

static void write_block(struct tape_writer *tape)
{
    size_t length;
    AUTO_FREE void *bytes =
        block_pack(&tape->block, tape->is_scratch ? SCRATCH_ZSTD_LEVEL : KEPT_ZSTD_LEVEL, &length);
    STORE_RUN(tape->store, "INSERT INTO event_block VALUES(NULL, ?, ?, ?, ?, ?)",
              SQL_INTEGER(tape->thread), SQL_INTEGER(tape->track), SQL_INTEGER(tape->from_ns),
              SQL_INTEGER(tape->to_ns), SQL_BLOB(bytes, length));
}

void tape_add(struct tape_writer *tape, struct event *event)
{
    event->enter_ns = MIN(MAX(event->enter_ns, tape->to_ns), LATEST_NS);
    event->leave_ns = MIN(MAX(event->leave_ns, event->enter_ns), LATEST_NS);
    if (!block_bytes(&tape->block))
        tape->from_ns = event->enter_ns;
    tape->to_ns = event->leave_ns;
    block_add(&tape->block, event);
    if (block_bytes(&tape->block) >= BLOCK_BYTES)
        write_block(tape);
}

void tape_writer_deinit(struct tape_writer *tape)
{
    if (block_bytes(&tape->block))
        write_block(tape);
    block_writer_deinit(&tape->block);
}

struct tape_reader tape_reader_at(const struct trace *trace, struct store *store, uint32_t thread,
                                  enum track track, int64_t from_ns)
{
    return (struct tape_reader){trace, store, thread, track, .block_to_ns = from_ns};
}

void tape_reader_deinit(struct tape_reader *tape)
{
    block_reader_deinit(&tape->block);
}

#define SELECT_BLOCK "SELECT id, to_ns, bytes FROM event_block WHERE thread = ? AND track = ? AND "

static bool turn(struct tape_reader *tape, const char *sql)
{
    AUTO_QUERY struct query *row = store_query_often(
        tape->store, sql,
        (const struct value[]){SQL_INTEGER(tape->thread), SQL_INTEGER(tape->track),
                               SQL_INTEGER(tape->block_to_ns), SQL_INTEGER(tape->block_id)});
    if (!query_next(row))
        return false;
    tape->block_id = query_integer(row, 0);
    tape->block_to_ns = query_integer(row, 1);
    struct blob blob = query_blob(row, 2);
    block_unpack(&tape->block, blob.bytes, blob.length);
    return true;
}

bool tape_turn_back(struct tape_reader *tape)
{
    tape->last_ns = 0;
    return turn(tape, SELECT_BLOCK "to_ns <= ?3 AND (to_ns < ?3 OR id < ?4 OR ?4 = 0)"
                                   " ORDER BY to_ns DESC, id DESC LIMIT 1");
}

static inline bool is_sound(const struct tape_reader *tape, const struct event *event)
{
    const struct trace *trace = tape->trace;
    EVENT_EACH_PART (part, event) {
        if (part->communicator >= trace->communicators.count)
            return false;
        if (part->communicator && part->peer != PART_ANY &&
            (uint32_t)part->peer >= trace->communicators.items[part->communicator].size)
            return false;
    }
    if (event->wait.pattern && event->wait.cause != NO_THREAD &&
        event->wait.cause >= trace->threads.count)
        return false;
    return event->site < trace->sites.count && event->enter_ns >= tape->last_ns &&
           (event->type == EVENT_SAMPLE) == (tape->track == TRACK_SAMPLES);
}

static inline bool next_in_block(struct tape_reader *tape, struct event *event)
{
    if (block_next(&tape->block, event)) {
        tape->block.is_damaged = !is_sound(tape, event);
        tape->last_ns = event->leave_ns;
        if (!tape->block.is_damaged)
            return true;
    }
    if (tape->block.is_damaged)
        store_fail_as_damaged(tape->store, "a block of its events cannot be read");
    return false;
}

bool tape_next_in_block(struct tape_reader *tape, struct event *event)
{
    return next_in_block(tape, event);
}

bool tape_next(struct tape_reader *tape, struct event *event)
{
    while (!next_in_block(tape, event))
        if (!turn(tape, SELECT_BLOCK "to_ns >= ?3 AND (to_ns > ?3 OR id > ?4)"
                                     " ORDER BY to_ns, id LIMIT 1"))
            return false;
    return true;
}
