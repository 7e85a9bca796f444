#include "launch/preload.h"

#include "base/file.h"
#include "base/folder.h"
#include "record/settings.h"

#include <elf.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <sys/xattr.h>
#include <unistd.h>

struct error *runtime_find(char **out)
{
    AUTO_FREE char *self = realpath("/proc/self/exe", NULL);
    if (!self)
        return error_remedy(error_errno("cannot find assay's own file through /proc/self/exe"),
                            "Mount /proc");
    AUTO_FREE char *bin = path_parent(self);
    AUTO_FREE char *prefix = path_parent(bin);
    AUTO_FREE char *runtime = string_format("%s/lib/assay/" RUNTIME_FILE, prefix);
    if (access(runtime, R_OK))
        return error_remedy(error_errno("cannot read the runtime %s", runtime),
                            "Keep assay's bin and lib folders side by side, or install it again");
    if (strpbrk(runtime, ":;"))
        return error_new("the loader cannot be given %s, because of the ':' or ';' in its path. "
                         "Move assay to another folder",
                         runtime);
    *out = TAKE(runtime);
    return NULL;
}

// The user's entries stay first, so that they see the calls that they would see without assay.
static void append_to_list(const char *variable, const char *entry)
{
    const char *old = getenv(variable);
    if (old && path_has_suffix(old, entry))
        return;
    AUTO_FREE char *list = old && *old ? string_format("%s:%s", old, entry) : string_copy(entry);
    setenv(variable, list, true);
}

// A space parts the entries of LD_PRELOAD, but not those of LD_LIBRARY_PATH.
const char *runtime_entry(const char *runtime)
{
    return strchr(runtime, ' ') ? path_last_part(runtime) : runtime;
}

void runtime_preload(const char *runtime, const char *settings)
{
    setenv(SETTINGS_VARIABLE, settings, true);
    if (runtime_entry(runtime) != runtime) {
        AUTO_FREE char *folder = path_parent(runtime);
        append_to_list("LD_LIBRARY_PATH", folder);
    }
    append_to_list("LD_PRELOAD", runtime_entry(runtime));
}

// Whether the kernel would give the program rights that its user lacks.
static bool is_privileged(const char *program)
{
    struct stat file;
    struct statvfs mount;
    if (stat(program, &file) || statvfs(program, &mount) || mount.f_flag & ST_NOSUID)
        return false;
    return (file.st_mode & S_ISUID && file.st_uid != getuid()) ||
           (file.st_mode & S_ISGID && file.st_mode & S_IXGRP && file.st_gid != getgid()) ||
           (getuid() && getxattr(program, "security.capability", NULL, 0) > 0);
}

static bool read_at(int file, void *out, size_t length, uint64_t offset)
{
    return pread(file, out, length, (off_t)offset) == (ssize_t)length;
}

static bool has_interpreter(int file, const Elf64_Ehdr *header)
{
    Elf64_Phdr segment;
    for (int i = 0; i < header->e_phnum; i++)
        if (!read_at(file, &segment, sizeof segment, header->e_phoff + i * sizeof segment) ||
            segment.p_type == PT_INTERP)
            return true;
    return false;
}

// The loader itself has no interpreter either, and can be run to start a dynamic program.
static bool is_loader(const char *program)
{
    return !strncmp(path_last_part(program), "ld-", 3) || !strcmp(path_last_part(program), "ld.so");
}

static enum obstacle obstacle_in_binary(const char *program)
{
    if (is_privileged(program))
        return OBSTACLE_PRIVILEGED;
    AUTO_CLOSE int file = open(program, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    Elf64_Ehdr header;
    if (!read_at(file, &header, sizeof header, 0) || memcmp(header.e_ident, ELFMAG, SELFMAG) != 0)
        return OBSTACLE_NONE;
    if (header.e_ident[EI_CLASS] != ELFCLASS64)
        return OBSTACLE_FOREIGN;
    return has_interpreter(file, &header) || is_loader(program) ? OBSTACLE_NONE : OBSTACLE_STATIC;
}

enum obstacle obstacle_in(const char *program)
{
    AUTO_CLOSE int file = open(program, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    char line[256] = {0};
    if (read(file, line, sizeof line - 1) < 2 || strncmp(line, "#!", 2) != 0)
        return obstacle_in_binary(program);
    char *interpreter = line + 2 + strspn(line + 2, " \t");
    interpreter[strcspn(interpreter, " \t\n")] = '\0';
    return obstacle_in_binary(interpreter);
}

char *obstacle_note(enum obstacle obstacle, const char *program)
{
    static const char *const reasons[] = {
        [OBSTACLE_STATIC] = "is statically linked, so assay cannot load its runtime into it and "
                            "has no data on it. Link it dynamically (without -static).",
        [OBSTACLE_PRIVILEGED] = "is setuid, setgid or has file capabilities, so the loader keeps "
                                "assay's runtime out and there is no data on it. Profile a plain "
                                "copy of it.",
        [OBSTACLE_FOREIGN] = "is a 32-bit program, so assay cannot load its runtime into it and "
                             "has no data on it. Build it for 64 bits.",
    };
    return obstacle ? string_format("%s %s", path_last_part(program), reasons[obstacle]) : NULL;
}
