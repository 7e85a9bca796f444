#include "agent/process_file.h"

#include "base/folder.h"

#include <ctype.h>
#include <errno.h>
#include <limits.h>
#include <signal.h>
#include <string.h>
#include <unistd.h>

// Reads the number between `*end` and the dot before it, and moves `*end` back to that dot.
static bool read_part_before(const char *name, const char **end, int base, uint64_t *out)
{
    const char *dot = memrchr(name, '.', *end - name);
    if (!dot || !isxdigit((unsigned char)dot[1]))
        return false;
    char *rest;
    *out = strtoull(dot + 1, &rest, base);
    bool is_number = rest == *end;
    *end = dot;
    return is_number;
}

bool process_name_parse(const char *name, struct process_name *out)
{
    if (!path_has_suffix(name, RAW_SUFFIX))
        return false;
    const char *end = name + strlen(name) - strlen(RAW_SUFFIX);
    uint64_t pid;
    if (!read_part_before(name, &end, 10, &pid) || !pid || pid > INT_MAX)
        return false;
    out->pid = (pid_t)pid;
    return read_part_before(name, &end, 16, &out->pid_namespace);
}

bool process_is_gone(struct process_name name, uint64_t own_pid_namespace)
{
    return name.pid_namespace == own_pid_namespace && kill(name.pid, 0) && errno == ESRCH;
}

bool record_head_read(int file, off_t offset, struct record_head *out)
{
    struct raw_page page;
    struct raw_process process;
    ssize_t wanted = offsetof(struct raw_page, items) + sizeof process;
    if (pread(file, &page, wanted, offset) != wanted || !raw_page_is_whole(&page) ||
        page.table != RAW_PROCESS || page.version != RAW_VERSION)
        return false;
    memcpy(&process, page.items, sizeof process);
    if (!raw_is_sealed(&process, RAW_PROCESS_FIXED) || !process.page_count)
        return false;
    *out = (struct record_head){offset, page.record, process};
    return true;
}

off_t record_head_end(const struct record_head *head)
{
    return head->offset + (off_t)head->process.page_count * RAW_PAGE_BYTES;
}

bool record_head_next(int file, struct record_head *head)
{
    for (off_t offset = record_head_end(head); (offset = lseek(file, offset, SEEK_DATA)) >= 0;
         offset += RAW_PAGE_BYTES)
        if (record_head_read(file, offset, head))
            return true;
    return false;
}

bool record_head_follow(int file, struct record_head *head)
{
    if (!record_head_read(file, head->offset, head))
        return false;
    while (record_head_next(file, head))
        continue;
    return true;
}
