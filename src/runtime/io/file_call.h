// What the wrappers of file operations share.
#pragma once

#include "runtime/io/files.h"
#include "runtime/open_call.h"
#include "runtime/wrapper.h"

// Begins a call of the operation `label`. `file` is worked out only if the call is measured.
#define FILE_CALL_BEGIN(label, kind, file)                                   \
    ({                                                                       \
        static const struct operation operation_ = {label, kind};            \
        CALL_IS_WANTED() ? CALL_BEGIN(&operation_, file) : (struct call){0}; \
    })

static inline void file_call_add_transfer(struct call call, uint64_t bytes)
{
    if (!open_call_counts(call))
        return;
    bool reads = call.cost->kind == RAW_READ;
    call_add_bytes(call, reads ? bytes : 0, reads ? 0 : bytes);
    histograms_add_size(&call.lane->histograms, reads ? RAW_CHANNEL_READ : RAW_CHANNEL_WRITE,
                        bytes);
}

// Ends a call that gives the number of bytes that it moved, or -1.
static inline long file_call_end_transfer(struct call call, long result)
{
    if (result >= 0)
        file_call_add_transfer(call, result);
    call_end(call, result < 0);
    return result;
}

// Ends a call that gives a new descriptor, or -1.
static inline int file_call_end_open(struct call call, int descriptor)
{
    files_set(descriptor, call.lane ? call.cost->file : 0);
    call_end(call, descriptor < 0);
    return descriptor;
}
