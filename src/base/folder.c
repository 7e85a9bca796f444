#include "base/folder.h"

#include <errno.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

void folder_release(DIR **folder)
{
    if (*folder)
        closedir(*folder);
}

const char *folder_next(DIR *folder, const char *suffix)
{
    for (const struct dirent *entry; folder && (entry = readdir(folder));)
        if (path_has_suffix(entry->d_name, suffix) && strcmp(entry->d_name, ".") != 0 &&
            strcmp(entry->d_name, "..") != 0)
            return entry->d_name;
    return NULL;
}

struct error *folder_remove(const char *path)
{
    return folder_remove_if(path, NULL);
}

struct error *folder_remove_if(const char *path, bool (*is_wanted)(const char *name))
{
    // A process that is still running may add a file meanwhile.
    for (int tries = 0; tries < 4; tries++) {
        AUTO_DIR DIR *folder = opendir(path);
        for (const char *name; (name = folder_next(folder, ""));)
            if (!is_wanted || is_wanted(name))
                unlinkat(dirfd(folder), name, 0);
        if (!rmdir(path) || errno == ENOENT)
            return NULL;
    }
    return error_errno("cannot remove %s", path);
}

bool path_is_folder(const char *path)
{
    struct stat status;
    return !stat(path, &status) && S_ISDIR(status.st_mode);
}

bool path_exists(const char *path)
{
    struct stat status;
    return !lstat(path, &status);
}

bool path_has_suffix(const char *path, const char *suffix)
{
    size_t length = strlen(path), suffix_length = strlen(suffix);
    return length >= suffix_length && !strcmp(path + length - suffix_length, suffix);
}

char *path_parent(const char *path)
{
    const char *slash = strrchr(path, '/');
    if (!slash)
        return string_copy(".");
    return string_format("%.*s", slash == path ? 1 : (int)(slash - path), path);
}
