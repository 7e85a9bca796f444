#include "trace/block.h"

#include <endian.h>
#include <sys/param.h>
#include <zstd.h>

#define ALWAYS_INLINE __attribute__((always_inline)) static inline

enum { SHAPES, TIMES };
enum { NUMBER_MOST_BYTES = 10, HEAD_BYTES = 4, FLAGS_SHIFT = 3, PATTERN_SHIFT = 5 };

// The fields of a part in the order of their bits: those that change most often come first.
#define PART_FIELDS(FIELD) \
    FIELD(0, number)       \
    FIELD(1, request)      \
    FIELD(2, peer)         \
    FIELD(3, tag)          \
    FIELD(4, in_bytes)     \
    FIELD(5, out_bytes)    \
    FIELD(6, communicator) \
    FIELD(7, flags)        \
    FIELD(8, shape)
enum { PART_FIELD_COUNT = 9 };

ALWAYS_INLINE struct part_slot *slot_of(struct part_slot *slots, uint32_t site, size_t position,
                                        uint8_t type)
{
    return &slots[(site * 7U + position * 13U + type) % PART_SLOTS];
}

// Turns the slot's last part into the guess for the next.
ALWAYS_INLINE void move_on(struct part_slot *slot)
{
    slot->last.request += slot->request_step;
    slot->last.number += slot->number_step;
}

// Field by field: a wide load of what was just stored in narrow pieces would stall the processor.
#define COPY_FIELD(bit, field) to->field = from->field;
ALWAYS_INLINE void copy_fields(struct part *to, const struct part *from){PART_FIELDS(COPY_FIELD)}

// For a part that is not as it was guessed.
ALWAYS_INLINE void learn(struct part_slot *slot, const struct part *part)
{
    slot->request_step += part->request - slot->last.request;
    slot->number_step += part->number - slot->last.number;
    copy_fields(&slot->last, part);
}

// Gives the end of what the column holds, with room for so many bytes after it.
ALWAYS_INLINE uint8_t *make_room(struct column_bytes *column, size_t bytes)
{
    if (column->length + bytes > column->capacity) {
        column->capacity = MAX(column->length + bytes, column->capacity * 3 / 2);
        column->bytes = memory_resize(column->bytes, column->capacity, 1);
    }
    return column->bytes + column->length;
}

ALWAYS_INLINE uint8_t *put(uint8_t *at, uint64_t number)
{
    for (; number >= 0x80; number >>= 7)
        *at++ = number | 0x80;
    *at = number;
    return at + 1;
}

// The same for a time. Whether that takes one byte or two is too hard to foresee for a branch.
ALWAYS_INLINE uint8_t *put_time(uint8_t *at, uint64_t ns)
{
    if (__builtin_expect(ns >> 14, 0))
        return put(at, ns);
    unsigned is_long = ns >= 0x80;
    at[0] = ns | is_long << 7;
    at[1] = ns >> 7;
    return at + 1 + is_long;
}

ALWAYS_INLINE uint8_t *put_signed(uint8_t *at, uint64_t number)
{
    return put(at, number << 1 ^ -(number >> 63));
}

static uint8_t *put_differences(uint8_t *at, struct part_slot *slot, const struct part *part)
{
    const struct part *guess = &slot->last;
    unsigned differing = 0;
#define COMPARE_FIELD(bit, field) differing |= (part->field != guess->field) << (bit);
    PART_FIELDS(COMPARE_FIELD)
    at = put(at, differing);
#define PUT_FIELD(bit, field)   \
    if (differing & 1 << (bit)) \
        at = put_signed(at, (uint64_t)part->field - (uint64_t)guess->field);
    PART_FIELDS(PUT_FIELD)
    learn(slot, part);
    return at;
}

ALWAYS_INLINE uint8_t *put_part(uint8_t *at, struct part_slot *slot, const struct part *part)
{
    move_on(slot);
#define ADD_DIFFERENCE(bit, field) | (part->field ^ slot->last.field)
    bool is_guessed = !(0 PART_FIELDS(ADD_DIFFERENCE));
    at = put(at, part->type);
    return is_guessed ? put(at, 0) : put_differences(at, slot, part);
}

void block_add(struct block_writer *block, const struct event *event)
{
    const struct wait *wait = &event->wait;
    size_t most_numbers = 6 + event->part_count * (2 + PART_FIELD_COUNT);
    uint8_t *shape = make_room(&block->columns[SHAPES], most_numbers * NUMBER_MOST_BYTES);
    uint8_t *time = make_room(&block->columns[TIMES], (size_t)6 * NUMBER_MOST_BYTES);
    shape = put(shape, event->type | event->flags << FLAGS_SHIFT | wait->pattern << PATTERN_SHIFT);
    shape = put(put(shape, event->site), event->part_count);
    time = put_time(time, event->enter_ns - block->last_ns);
    time = put_time(time, event->leave_ns - event->enter_ns);
    block->last_ns = event->leave_ns;
    if (event->type == EVENT_POLLS)
        shape = put(shape, event->count);
    if (event->type == EVENT_POLLS || event->type == EVENT_SAMPLE)
        time = put(time, event->inside_ns);
    if (wait->pattern) {
        bool is_polled =
            wait->from_ns != event->enter_ns || wait->lost_ns != wait->to_ns - wait->from_ns;
        shape = put(put(shape, (uint32_t)(wait->cause + 1)), is_polled);
        time = put_time(time, event->leave_ns - wait->to_ns);
        if (is_polled)
            time = put(put(time, event->enter_ns - wait->from_ns), wait->lost_ns);
    }
    for (size_t n = 0; n < event->part_count; n++)
        shape = put_part(shape, slot_of(block->slots, event->site, n, event->parts[n].type),
                         &event->parts[n]);
    block->columns[SHAPES].length = shape - block->columns[SHAPES].bytes;
    block->columns[TIMES].length = time - block->columns[TIMES].bytes;
}

// A context takes far more memory than a block, and a job may have thousands of tapes.
static ZSTD_CCtx *packer;
static ZSTD_DCtx *unpacker;

static void pack_piece(ZSTD_outBuffer *out, const void *bytes, size_t length,
                       ZSTD_EndDirective directive)
{
    // With enough room to write in, only a lack of memory makes it fail.
    if (ZSTD_isError(
            ZSTD_compressStream2(packer, out, &(ZSTD_inBuffer){bytes, length, 0}, directive)))
        memory_ran_out();
}

void *block_pack(struct block_writer *block, int zstd_level, size_t *length)
{
    const struct column_bytes *shapes = &block->columns[SHAPES], *times = &block->columns[TIMES];
    if (!packer && !(packer = ZSTD_createCCtx()))
        memory_ran_out();
    ZSTD_CCtx_setParameter(packer, ZSTD_c_compressionLevel, zstd_level);
    ZSTD_CCtx_setParameter(packer, ZSTD_c_checksumFlag, 1);
    ZSTD_CCtx_setPledgedSrcSize(packer, HEAD_BYTES + block_bytes(block));
    ZSTD_outBuffer out = {.size = ZSTD_compressBound(HEAD_BYTES + shapes->length) +
                                  ZSTD_compressBound(times->length)};
    out.dst = memory_resize(NULL, out.size, 1);
    pack_piece(&out, &(uint32_t){htole32(shapes->length)}, HEAD_BYTES, ZSTD_e_continue);
    // The flush gives each column a code of its own.
    pack_piece(&out, shapes->bytes, shapes->length, ZSTD_e_flush);
    pack_piece(&out, times->bytes, times->length, ZSTD_e_end);
    *length = out.pos;

    block->columns[SHAPES].length = block->columns[TIMES].length = 0;
    block->last_ns = 0;
    memset(block->slots, 0, sizeof block->slots);
    return out.dst;
}

void block_writer_deinit(struct block_writer *block)
{
    free(block->columns[SHAPES].bytes);
    free(block->columns[TIMES].bytes);
}

void block_unpack(struct block_reader *block, const void *bytes, size_t length)
{
    if (!unpacker && !(unpacker = ZSTD_createDCtx()))
        memory_ran_out();
    size_t plain_bytes = ZSTD_getFrameContentSize(bytes, length);
    block->is_damaged = true;
    if (plain_bytes < HEAD_BYTES || plain_bytes > BLOCK_MOST_BYTES)
        return;
    uint8_t *plain = make_room(&block->plain, plain_bytes);
    if (ZSTD_decompressDCtx(unpacker, plain, plain_bytes, bytes, length) != plain_bytes)
        return;
    uint32_t head;
    memcpy(&head, plain, HEAD_BYTES);
    if (le32toh(head) > plain_bytes - HEAD_BYTES)
        return;
    const uint8_t *middle = plain + HEAD_BYTES + le32toh(head);
    block->columns[SHAPES] = (struct block_cursor){plain + HEAD_BYTES, middle};
    block->columns[TIMES] = (struct block_cursor){middle, plain + plain_bytes};
    block->is_damaged = false;
    block->last_ns = 0;
    memset(block->slots, 0, sizeof block->slots);
}

// A number that is cut off or past `most` reads as 0, and is damage.
ALWAYS_INLINE uint64_t take(struct block_cursor *column, uint64_t most, bool *is_damaged)
{
    if (__builtin_expect(column->at < column->end && *column->at <= MIN(most, 0x7f), 1))
        return *column->at++;
    uint64_t number = 0;
    for (int shift = 0; shift < 64 && column->at < column->end; shift += 7) {
        uint8_t byte = *column->at++;
        number |= (uint64_t)(byte & 0x7f) << shift;
        if (__builtin_expect(byte < 0x80, 1)) {
            if (__builtin_expect(number <= most, 1))
                return number;
            break;
        }
    }
    *is_damaged = true;
    return 0;
}

// As put_time is to put.
ALWAYS_INLINE int64_t take_time(struct block_cursor *column, int64_t most_ns, bool *is_damaged)
{
    const uint8_t *at = column->at;
    if (__builtin_expect(column->end - at < 2 || at[0] & at[1] & 0x80 || most_ns < 1 << 14, 0))
        return (int64_t)take(column, most_ns, is_damaged);
    unsigned is_long = at[0] >> 7;
    column->at += 1 + is_long;
    return (at[0] & 0x7f) | (at[1] << 7 & -is_long);
}

ALWAYS_INLINE uint64_t take_signed(struct block_cursor *column, bool *is_damaged)
{
    uint64_t number = take(column, UINT64_MAX, is_damaged);
    return number >> 1 ^ -(number & 1);
}

ALWAYS_INLINE void take_parts(struct block_reader *block, struct block_cursor *shape,
                              struct event *event, bool *is_damaged)
{
    if (event->part_count > block->parts.capacity) {
        block->parts.capacity = event->part_count;
        block->parts.items =
            memory_resize(block->parts.items, event->part_count, sizeof(struct part));
    }
    event->parts = block->parts.items;
    for (size_t n = 0; n < event->part_count; n++) {
        uint8_t type = take(shape, PART_TYPE_COUNT - 1, is_damaged);
        unsigned differing = take(shape, (1 << PART_FIELD_COUNT) - 1, is_damaged);
        struct part_slot *slot = slot_of(block->slots, event->site, n, type);
        struct part *part = &event->parts[n];
        move_on(slot);
        copy_fields(part, &slot->last);
        part->type = type;
#define TAKE_FIELD(bit, field)  \
    if (differing & 1 << (bit)) \
        part->field =           \
            (__typeof__(part->field))((uint64_t)part->field + take_signed(shape, is_damaged));
        if (differing) {
            PART_FIELDS(TAKE_FIELD)
            *is_damaged |= part->shape >= SHAPE_COUNT;
            learn(slot, part);
        }
    }
}

ALWAYS_INLINE void skip_parts(struct block_cursor *shape, struct event *event, bool *is_damaged)
{
    event->parts = NULL;
    for (; event->part_count; event->part_count--) {
        take(shape, PART_TYPE_COUNT - 1, is_damaged);
        unsigned differing = take(shape, (1 << PART_FIELD_COUNT) - 1, is_damaged);
        for (; differing; differing &= differing - 1)
            take(shape, UINT64_MAX, is_damaged);
    }
}

ALWAYS_INLINE void take_wait(struct block_cursor *shape, struct block_cursor *time,
                             struct event *event, bool *is_damaged)
{
    struct wait *wait = &event->wait;
    wait->cause = take(shape, UINT32_MAX, is_damaged) - 1;
    bool is_polled = take(shape, 1, is_damaged);
    wait->to_ns = event->leave_ns - take_time(time, event->leave_ns, is_damaged);
    wait->from_ns =
        event->enter_ns - (is_polled ? (int64_t)take(time, event->enter_ns, is_damaged) : 0);
    int64_t span_ns = wait->to_ns - wait->from_ns;
    wait->lost_ns = is_polled ? (int64_t)take(time, span_ns, is_damaged) : span_ns;
    *is_damaged |= span_ns < 0;
}

bool block_next(struct block_reader *block, struct event *event)
{
    struct block_cursor shape = block->columns[SHAPES], time = block->columns[TIMES];
    if (block->is_damaged || shape.at == shape.end)
        return false;
    bool is_damaged = false;
    unsigned head = take(&shape, (PATTERN_COUNT << PATTERN_SHIFT) - 1, &is_damaged);
    // Not a compound literal: GCC clears one this large with `rep stos`, a third of the time here.
    event->type = head % (1 << FLAGS_SHIFT);
    event->flags = head % (1 << PATTERN_SHIFT) >> FLAGS_SHIFT;
    event->wait = (struct wait){.pattern = head >> PATTERN_SHIFT};
    event->count = event->inside_ns = 0;
    event->site = take(&shape, UINT32_MAX, &is_damaged);
    event->part_count =
        take(&shape, MIN(EVENT_MOST_PARTS, (size_t)(shape.end - shape.at) / 2), &is_damaged);
    int64_t last_ns = block->last_ns;
    event->enter_ns = last_ns += take_time(&time, LATEST_NS - last_ns, &is_damaged);
    event->leave_ns = last_ns += take_time(&time, LATEST_NS - last_ns, &is_damaged);
    if (event->type == EVENT_POLLS)
        event->count = take(&shape, LATEST_NS, &is_damaged);
    if (event->type == EVENT_POLLS || event->type == EVENT_SAMPLE)
        event->inside_ns = (int64_t)take(&time, LATEST_NS, &is_damaged);
    if (event->wait.pattern)
        take_wait(&shape, &time, event, &is_damaged);
    if (block->skips_parts)
        skip_parts(&shape, event, &is_damaged);
    else
        take_parts(block, &shape, event, &is_damaged);
    block->columns[SHAPES] = shape;
    block->columns[TIMES] = time;
    block->last_ns = last_ns;
    block->is_damaged = is_damaged;
    return !is_damaged;
}

void block_reader_deinit(struct block_reader *block)
{
    free(block->plain.bytes);
    free(block->parts.items);
}
