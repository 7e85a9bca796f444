#include "agent/node_folder.h"

#include "agent/proc.h"
#include "agent/process_file.h"
#include "base/file.h"
#include "base/folder.h"

#include <fcntl.h>
#include <inttypes.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

// The numbers are those of <linux/magic.h>, which lacks the file systems outside the kernel's tree.
static const struct {
    const char *name;
    uint32_t magic;
    bool suits_mappings;
} file_systems[] = {
    {"ext4", 0xef53, true},        {"xfs", 0x58465342, true},   {"tmpfs", 0x01021994, true},
    {"overlay", 0x794c7630, true}, {"ramfs", 0x858458f6, true}, {"NFS", 0x6969, false},
    {"Lustre", 0x0bd00bd0, false}, {"GPFS", 0x47504653, false}, {"BeeGFS", 0x19830326, false},
    {"Ceph", 0x00c36400, false},   {"FUSE", 0x65735546, false}, {"btrfs", 0x9123683e, false},
    {"ZFS", 0x2fc12fc1, false},    {"9p", 0x01021997, false},
};

struct error *file_system_of(const char *path, struct file_system *out)
{
    *out = (struct file_system){.name = "an unknown file system"};
    struct statfs status;
    if (statfs(path, &status))
        return error_errno("cannot examine %s", path);
    out->free_bytes = (uint64_t)status.f_bavail * status.f_bsize;
    for (size_t i = 0; i < COUNT_OF(file_systems); i++)
        if (file_systems[i].magic == (uint32_t)status.f_type) {
            out->name = file_systems[i].name;
            out->suits_mappings = file_systems[i].suits_mappings;
        }
    return NULL;
}

enum { PARENT_COUNT = 3, ROOMY_BYTES = 256 << 20 };

// Disks come before memory, which may count against the job's limit.
static const char *parent_at(int choice)
{
    const char *parents[PARENT_COUNT] = {getenv("TMPDIR"), "/tmp", "/dev/shm"};
    return parents[choice] && *parents[choice] == '/' ? parents[choice] : "";
}

const char *node_folder_parent(void)
{
    const char *best = NULL;
    uint64_t best_bytes = 0;
    for (int i = 0; i < PARENT_COUNT && best_bytes < ROOMY_BYTES; i++) {
        struct file_system system;
        AUTO_ERROR struct error *error = file_system_of(parent_at(i), &system);
        if (!error && system.suits_mappings && system.free_bytes > best_bytes &&
            path_is_folder(parent_at(i)) && !access(parent_at(i), W_OK | X_OK)) {
            best = parent_at(i);
            best_bytes = system.free_bytes;
        }
    }
    return best;
}

static char *folder_in(const char *parent, uint64_t secret)
{
    struct {
        uint64_t secret;
        uint64_t pid_namespace; // Each has an agent of its own.
        char host[RAW_HOST_BYTES];
    } key = {.secret = secret, .pid_namespace = proc_pid_namespace()};
    host_name(key.host);
    return string_format("%s/assay-%016" PRIx64, parent, hash_bytes(&key, sizeof key));
}

static bool is_own_folder(const char *path)
{
    struct stat status;
    return !lstat(path, &status) && S_ISDIR(status.st_mode) && status.st_uid == geteuid();
}

struct error *node_folder_create(uint64_t secret, char **out)
{
    const char *parent = node_folder_parent();
    if (!parent)
        return error_new(
            "cannot record on this node: none of $TMPDIR, /tmp and /dev/shm is a "
            "writable local folder with room. Set TMPDIR to one on ext4, xfs or tmpfs");
    AUTO_FREE char *folder = folder_in(parent, secret);
    if (!is_own_folder(folder) && mkdir(folder, 0700))
        return error_remedy(error_errno("cannot make %s", folder), "Set TMPDIR to another folder");
    *out = TAKE(folder);
    return NULL;
}

char *node_folder_find(uint64_t secret)
{
    for (int i = 0; i < PARENT_COUNT; i++) {
        AUTO_FREE char *folder = folder_in(parent_at(i), secret);
        if (is_own_folder(folder))
            return TAKE(folder);
    }
    return NULL;
}

// The first page counts the others, so it goes last, with the count that they were copied by.
static struct error *copy_record(int source, const struct record_head *head, struct page_file *file)
{
    struct raw_page first, page;
    if (pread(source, &first, sizeof first, head->offset) != sizeof first)
        return NULL;
    memcpy(first.items, &head->process, sizeof head->process);
    struct record_progress *progress = page_file_progress(file, first.record);
    // The program can write over that count.
    off_t end = MIN(record_head_end(head), lseek(source, 0, SEEK_END));
    while (progress->page_count + 1 < (end - head->offset) / RAW_PAGE_BYTES)
        *VECTOR_ADD(&progress->live) = ++progress->page_count;
    struct error *error = NULL;
    size_t live_count = 0;
    VECTOR_EACH (number, &progress->live) {
        off_t offset = head->offset + (off_t)*number * RAW_PAGE_BYTES;
        bool is_whole = !error && pread(source, &page, sizeof page, offset) == sizeof page &&
                        raw_page_is_whole(&page);
        if (is_whole)
            error = page_file_put(file, &page);
        if (!is_whole || error || !raw_page_is_final(&page))
            progress->live.items[live_count++] = *number;
    }
    progress->live.count = live_count;
    TRY(error);
    return page_file_put(file, &first);
}

static struct error *copy_file(DIR *folder, const char *name, struct page_file *file,
                               bool *has_record)
{
    AUTO_CLOSE int source = openat(dirfd(folder), name, O_RDONLY | O_CLOEXEC);
    if (source < 0)
        return error_errno("cannot read %s", name);
    for (struct record_head head = {0}; record_head_next(source, &head);) {
        TRY(copy_record(source, &head, file));
        *has_record = true;
    }
    return NULL;
}

struct error *node_folder_copy_out(const char *path, struct page_file *file,
                                   struct ended_files *ended)
{
    AUTO_DIR DIR *folder = opendir(path);
    if (!folder)
        return error_errno("cannot read %s", path);
    uint64_t pid_namespace = proc_pid_namespace();
    for (const char *name; (name = folder_next(folder, RAW_SUFFIX));) {
        struct process_name process;
        bool is_final =
            process_name_parse(name, &process) && process_is_gone(process, pid_namespace);
        bool has_record = false;
        TRY(copy_file(folder, name, file, &has_record));
        if (is_final && has_record)
            text_add_bytes(&ended->names, name, strlen(name) + 1);
        else if (is_final && unlinkat(dirfd(folder), name, 0) == 0)
            ended->lost_count++;
    }
    return NULL;
}

void node_folder_drop(const char *path, const struct ended_files *ended)
{
    AUTO_CLOSE int folder = open(path, O_PATH | O_CLOEXEC);
    for (size_t at = 0; at < ended->names.length; at += strlen(ended->names.bytes + at) + 1)
        unlinkat(folder, ended->names.bytes + at, 0);
}
