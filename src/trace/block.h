// The bytes of a piece of a tape. Run files keep this layout for good.
//
// A block is one zstd frame, with a checksum. In it are the length of the first column (4 bytes,
// little-endian) and two columns of LEB128 numbers. The first has what repeats from step to step of
// a program, and the second the times, which do not. Signed numbers are in zigzag form.
//
//   first column                                second column
//   type + 8 * flags + 32 * pattern             enter, less the last event's leave (or 0)
//   site; number of parts                       leave - enter
//   polls: count                                polls and samples: inside
//   a wait: cause + 1; whether polls led to it  a wait: leave - to; with polls enter - from, lost
//   each part: type; a bit for each field that differs from the guess; each such difference
//
// The guess for a part is the last one in its slot (block.c), with `request` and `number` moved on
// as far as they moved the last time.
#pragma once

#include "base/vector.h"
#include "record/event.h"

// Times lie from 0 up to this, 36 years, so that sums of a few cannot overflow.
#define LATEST_NS (INT64_C(1) << 60)

enum {
    PART_SLOTS = 64,
    // A reader refuses more. A call with more parts is to be cut up into several events.
    EVENT_MOST_PARTS = 1 << 20,
    BLOCK_MOST_BYTES = 128 << 20,
};

struct column_bytes {
    uint8_t *bytes;
    size_t length;
    size_t capacity;
};

struct part_slot {
    struct part last;
    uint64_t request_step;
    uint64_t number_step;
};

// A zeroed one is empty, as is the next.
struct block_writer {
    struct column_bytes columns[2];
    int64_t last_ns;
    struct part_slot slots[PART_SLOTS];
};

struct block_reader {
    struct column_bytes plain;
    struct block_cursor {
        const uint8_t *at;
        const uint8_t *end;
    } columns[2];
    bool is_damaged;
    bool skips_parts; // Events then come with none, and sooner. Only to be changed between blocks.
    int64_t last_ns;
    struct part_slot slots[PART_SLOTS];
    VECTOR(struct part) parts;
};

void block_writer_deinit(struct block_writer *block);
// The event must not begin before the last one ended, and a wait must not end after its call.
void block_add(struct block_writer *block, const struct event *event);
// Gives the block's bytes, for the caller to free, and leaves the writer empty.
void *block_pack(struct block_writer *block, int zstd_level, size_t *length);

static inline size_t block_bytes(const struct block_writer *block)
{
    return block->columns[0].length + block->columns[1].length;
}

void block_reader_deinit(struct block_reader *block);
void block_unpack(struct block_reader *block, const void *bytes, size_t length);
// False at the end, and if it `is_damaged`. The parts are the reader's until the next call.
bool block_next(struct block_reader *block, struct event *event);
