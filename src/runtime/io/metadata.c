// Calls that ask about a file or change it, and move no bytes of the program's.
#include "runtime/io/file_call.h"

#include <fcntl.h>

#define BY_PATH(path) files_named(AT_FDCWD, (const char *)(path))
#define BY_PATH_AT(folder, path) files_named((int)(folder), (const char *)(path))
#define BY_DESCRIPTOR(descriptor) files_behind((int)(descriptor))

#define WRAP_METADATA(name, label, kind, file)                  \
    WRAPPER(int, name, SIX_WORDS)                               \
    {                                                           \
        struct call call = FILE_CALL_BEGIN(#label, kind, file); \
        int result = FORWARD(int, name, SIX_ARGUMENTS);         \
        call_end(call, result != 0);                            \
        return result;                                          \
    }

#define WRAP_WITH_64(name, label, kind, file) \
    WRAP_METADATA(name, label, kind, file)    \
    WRAP_METADATA(name##64, label, kind, file)

WRAP_WITH_64(stat, stat, RAW_STAT, BY_PATH(a))
WRAP_WITH_64(lstat, lstat, RAW_STAT, BY_PATH(a))
WRAP_WITH_64(fstat, fstat, RAW_STAT, BY_DESCRIPTOR(a))
WRAP_WITH_64(fstatat, fstatat, RAW_STAT, BY_PATH_AT(a, b))
WRAP_METADATA(statx, statx, RAW_STAT, BY_PATH_AT(a, b))
WRAP_METADATA(access, access, RAW_STAT, BY_PATH(a))
WRAP_METADATA(faccessat, faccessat, RAW_STAT, BY_PATH_AT(a, b))

// What programs built before glibc 2.33 call instead. The first argument is a version.
WRAP_WITH_64(__xstat, stat, RAW_STAT, BY_PATH(b))
WRAP_WITH_64(__lxstat, lstat, RAW_STAT, BY_PATH(b))
WRAP_WITH_64(__fxstat, fstat, RAW_STAT, BY_DESCRIPTOR(b))
WRAP_WITH_64(__fxstatat, fstatat, RAW_STAT, BY_PATH_AT(b, c))

WRAP_METADATA(fsync, fsync, RAW_FILE_OTHER, BY_DESCRIPTOR(a))
WRAP_METADATA(fdatasync, fdatasync, RAW_FILE_OTHER, BY_DESCRIPTOR(a))
WRAP_METADATA(sync_file_range, sync_file_range, RAW_FILE_OTHER, BY_DESCRIPTOR(a))
WRAP_METADATA(syncfs, syncfs, RAW_FILE_OTHER, BY_DESCRIPTOR(a))
WRAP_METADATA(msync, msync, RAW_FILE_OTHER, 0)
WRAP_WITH_64(ftruncate, ftruncate, RAW_FILE_OTHER, BY_DESCRIPTOR(a))
WRAP_WITH_64(truncate, truncate, RAW_FILE_OTHER, BY_PATH(a))
WRAP_WITH_64(fallocate, fallocate, RAW_FILE_OTHER, BY_DESCRIPTOR(a))
WRAP_WITH_64(posix_fallocate, posix_fallocate, RAW_FILE_OTHER, BY_DESCRIPTOR(a))
WRAP_METADATA(unlink, unlink, RAW_FILE_OTHER, BY_PATH(a))
WRAP_METADATA(unlinkat, unlinkat, RAW_FILE_OTHER, BY_PATH_AT(a, b))
WRAP_METADATA(remove, remove, RAW_FILE_OTHER, BY_PATH(a))
WRAP_METADATA(rename, rename, RAW_FILE_OTHER, BY_PATH(a))
WRAP_METADATA(renameat, renameat, RAW_FILE_OTHER, BY_PATH_AT(a, b))
WRAP_METADATA(mkdir, mkdir, RAW_FILE_OTHER, BY_PATH(a))
WRAP_METADATA(rmdir, rmdir, RAW_FILE_OTHER, BY_PATH(a))
