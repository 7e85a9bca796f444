// What the wrappers of file operations share.
#pragma once

#include "runtime/call.h"
#include "runtime/io/files.h"
#include "runtime/wrapper.h"

// Begins a call of the operation `label`. `file` is worked out only if the call is measured.
#define FILE_CALL_BEGIN(label, kind, file)                                   \
    ({                                                                       \
        static const struct operation operation_ = {label, kind};            \
        CALL_IS_WANTED() ? CALL_BEGIN(&operation_, file) : (struct call){0}; \
    })

// Ends a call that gives the number of bytes that it moved, or -1.
static inline long file_call_end_transfer(struct call call, long result)
{
    if (call.lane && result > 0) {
        bool reads = call.cost->kind == RAW_READ;
        call_add_bytes(call, reads ? result : 0, reads ? 0 : result);
    }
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
