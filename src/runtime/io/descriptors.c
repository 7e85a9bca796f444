// Calls that make and close descriptors. Each way of closing one must be here, or its number would
// keep the old file's name.
#include "runtime/io/file_call.h"

#include <dirent.h>
#include <fcntl.h>

#define WRAP_OPEN(name, label, folder, path)                                                     \
    WRAPPER(int, name, SIX_WORDS)                                                                \
    {                                                                                            \
        struct call call =                                                                       \
            FILE_CALL_BEGIN(#label, RAW_OPEN, files_named((int)(folder), (const char *)(path))); \
        return file_call_end_open(call, FORWARD(int, name, SIX_ARGUMENTS));                      \
    }

WRAP_OPEN(open, open, AT_FDCWD, a)
WRAP_OPEN(open64, open, AT_FDCWD, a)
WRAP_OPEN(__open_2, open, AT_FDCWD, a)
WRAP_OPEN(__open64_2, open, AT_FDCWD, a)
WRAP_OPEN(creat, creat, AT_FDCWD, a)
WRAP_OPEN(creat64, creat, AT_FDCWD, a)
WRAP_OPEN(openat, openat, a, b)
WRAP_OPEN(openat64, openat, a, b)
WRAP_OPEN(__openat_2, openat, a, b)
WRAP_OPEN(__openat64_2, openat, a, b)

WRAPPER(DIR *, opendir, const char *path)
{
    struct call call = FILE_CALL_BEGIN("opendir", RAW_OPEN, files_named(AT_FDCWD, path));
    DIR *folder = FORWARD(DIR *, opendir, path);
    call_end(call, !folder);
    return folder;
}

WRAPPER(int, close, int descriptor)
{
    struct call call = FILE_CALL_BEGIN("close", RAW_FILE_OTHER, files_behind(descriptor));
    files_set(descriptor, 0);
    int result = FORWARD(int, close, descriptor);
    call_end(call, result < 0);
    return result;
}

WRAPPER(int, closedir, DIR *folder)
{
    if (folder)
        files_set(dirfd(folder), 0);
    return FORWARD(int, closedir, folder);
}

WRAPPER(int, close_range, unsigned first, unsigned last, int flags)
{
    files_forget_range(first, last);
    return FORWARD(int, close_range, first, last, flags);
}

WRAPPER(void, closefrom, int first)
{
    files_forget_range(first, UINT32_MAX);
    FORWARD(void, closefrom, first);
}

#define WRAP_DUPLICATE(name)                                                        \
    WRAPPER(int, name, int from, int to, int flags)                                 \
    {                                                                               \
        int result = FORWARD(int, name, from, to, flags);                           \
        files_set(result, result > 2 && CALL_IS_WANTED() ? files_behind(from) : 0); \
        return result;                                                              \
    }

WRAP_DUPLICATE(dup)
WRAP_DUPLICATE(dup2)
WRAP_DUPLICATE(dup3)
