#include "launch/claim.h"

#include "agent/proc.h"
#include "base/clock.h"
#include "record/words.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

// The link's target is PID:NAMESPACE:START:HOST.
bool claim_is_held(const char *path)
{
    char target[256] = {0}, host[RAW_HOST_BYTES] = {0};
    const char *cursor = target;
    struct stat status;
    struct raw_owner owner = {0};
    uint64_t pid;
    if (readlink(path, target, sizeof target - 1) < 0 || lstat(path, &status))
        return errno == EIO || errno == ESTALE; // Its holder may well be alive.
    if (!words_read_field(&cursor, &pid) || !words_read_field(&cursor, &owner.pid_namespace) ||
        !words_read_field(&cursor, &owner.start_ticks))
        return false;
    owner.pid = (int32_t)pid;
    snprintf(host, sizeof host, "%.*s", RAW_HOST_BYTES - 1, cursor);
    return owner_is_alive(&owner, host, timespec_ns(status.st_mtim));
}

// Removes the link only if it was there, and the same, before and after its holder was found dead.
static bool break_if_stale(const char *path)
{
    struct stat before, after;
    if (lstat(path, &before))
        return true;
    if (claim_is_held(path))
        return false;
    if (!lstat(path, &after) && before.st_ino == after.st_ino &&
        timespec_ns(before.st_ctim) == timespec_ns(after.st_ctim))
        unlink(path);
    return true;
}

struct error *claim_take(const char *path, bool *is_taken)
{
    struct raw_owner owner;
    char host[RAW_HOST_BYTES];
    owner_init(&owner, host);
    AUTO_FREE char *target = string_format("%d:%" PRIu64 ":%" PRIu64 ":%s", owner.pid,
                                           owner.pid_namespace, owner.start_ticks, host);
    for (int tries = 0; tries < 8; tries++) {
        *is_taken = !symlink(target, path);
        if (*is_taken)
            return NULL;
        if (errno != EEXIST)
            return error_errno("cannot make the link %s", path);
        if (!break_if_stale(path))
            return NULL;
    }
    return error_new("cannot replace the stale link %s. Remove it", path);
}

void claim_renew(const char *path)
{
    utimensat(AT_FDCWD, path, NULL, AT_SYMLINK_NOFOLLOW);
}

void claim_drop(const char *path)
{
    unlink(path);
}
