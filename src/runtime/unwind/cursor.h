// A checked reader of DWARF's encodings. After a read past the end it has failed, and gives zeros.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct cursor {
    uintptr_t at;
    uintptr_t end;
    bool failed;
};

static inline bool cursor_has_more(const struct cursor *cursor)
{
    return !cursor->failed && cursor->at < cursor->end;
}

// The next `bytes` as a cursor of their own.
static inline struct cursor cursor_take(struct cursor *cursor, uint64_t bytes)
{
    cursor->failed |= cursor->at > cursor->end || bytes > cursor->end - cursor->at;
    if (cursor->failed)
        return (struct cursor){.failed = true};
    cursor->at += bytes;
    return (struct cursor){cursor->at - bytes, cursor->at, false};
}

static inline uint64_t cursor_unsigned(struct cursor *cursor, unsigned bytes)
{
    struct cursor field = cursor_take(cursor, bytes);
    uint64_t value = 0;
    while (field.end > field.at)
        value = value << 8 | *(const uint8_t *)--field.end;
    return value;
}

static inline int64_t sign_extend(uint64_t value, unsigned bits)
{
    return bits < 64 ? (int64_t)(value << (64 - bits)) >> (64 - bits) : (int64_t)value;
}

static inline int64_t cursor_signed(struct cursor *cursor, unsigned bytes)
{
    return sign_extend(cursor_unsigned(cursor, bytes), 8 * bytes);
}

static inline uint64_t cursor_leb(struct cursor *cursor, bool is_signed)
{
    uint64_t value = 0, byte = 0;
    unsigned bits = 0;
    do {
        byte = cursor_unsigned(cursor, 1);
        value |= bits < 64 ? (byte & 0x7f) << bits : 0;
        bits += 7;
    } while (byte & 0x80);
    return is_signed ? (uint64_t)sign_extend(value, bits) : value;
}

static inline uint64_t cursor_uleb(struct cursor *cursor)
{
    return cursor_leb(cursor, false);
}

static inline int64_t cursor_sleb(struct cursor *cursor)
{
    return (int64_t)cursor_leb(cursor, true);
}
