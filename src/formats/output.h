// The one file of an export. It gets its name only once it is whole, and is gzipped if that name
// ends in .gz. A pipe or a device is written as it is.
#pragma once

#include "base/error.h"

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

#define AUTO_OUTPUT AUTO(output_deinit)

struct output {
    const char *name; // For messages.
    bool is_gzipped;  // Set before it is opened, for a format that always is.
    char *path;
    char *partial_path;
    struct gzFile_s *file;
    struct error *error; // The first failure. Nothing is written after it.
    uint64_t flushed_bytes;
    size_t length;
    char buffer[64 << 10];
};

// With NULL for `path`, standard output.
struct error *output_open(struct output *output, const char *path);
struct error *output_finish(struct output *output);
// Removes a file that was not finished.
void output_deinit(struct output *output);

void output_overflow(struct output *output, const void *bytes, size_t length);
void output_unsigned(struct output *output, uint64_t number);
PRINTF_LIKE(2) void output_format(struct output *output, const char *format, ...);

static inline void output_bytes(struct output *output, const void *bytes, size_t length)
{
    if (length <= sizeof output->buffer - output->length) {
        memcpy(output->buffer + output->length, bytes, length);
        output->length += length;
    } else {
        output_overflow(output, bytes, length);
    }
}

static inline void output_text(struct output *output, const char *text)
{
    output_bytes(output, text, strlen(text));
}
