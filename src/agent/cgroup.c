#include "agent/cgroup.h"

#include "agent/proc.h"
#include "base/text.h"

#include <ctype.h>
#include <string.h>
#include <sys/param.h>

static const struct {
    const char *limit;
    const char *usage;
    const char *kills;
    const char *reclaimable[3]; // Keys of memory.stat. Shared memory is on neither list of files.
} files[RAW_LIMIT_COUNT] = {
    [RAW_LIMIT_CGROUP_V1] = {"memory.limit_in_bytes",
                             "memory.usage_in_bytes",
                             "memory.oom_control",
                             {"total_inactive_file", "total_active_file"}},
    [RAW_LIMIT_CGROUP_V2] = {"memory.max",
                             "memory.current",
                             "memory.events",
                             {"inactive_file", "active_file", "slab_reclaimable"}},
};

// Whether the list, which has commas between its words, names the controller.
static bool lists(char *list, const char *controller)
{
    for (const char *word; (word = strsep(&list, ","));)
        if (strcmp(word, controller) == 0)
            return true;
    return false;
}

// The kernel writes a space or a backslash in a path as a backslash and three octal digits.
static char *unescaped(const char *prefix, const char *path)
{
    struct text plain = {0};
    text_add(&plain, prefix);
    for (; *path; path++) {
        char byte = *path;
        if (byte == '\\' && strspn(path + 1, "01234567") >= 3) {
            byte = (char)((path[1] - '0') << 6 | (path[2] - '0') << 3 | (path[3] - '0'));
            path += 3;
        }
        text_add_bytes(&plain, &byte, 1);
    }
    return text_take(&plain);
}

// "ID PARENT DEVICE ROOT FOLDER OPTIONS... - TYPE SOURCE OPTIONS". Where both versions are mounted,
// version 1 has the controller if it names it.
static void read_mount(char *line, const char *root, struct cgroup_mount *mount)
{
    char *rest = strstr(line, " - "), *fields[5], *kind[3];
    if (!rest)
        return;
    *rest = '\0';
    rest += strlen(" - ");
    for (size_t i = 0; i < COUNT_OF(fields); i++)
        fields[i] = strsep(&line, " ");
    for (size_t i = 0; i < COUNT_OF(kind); i++)
        kind[i] = strsep(&rest, " ");
    if (!fields[4] || !kind[2])
        return;
    bool is_first = strcmp(kind[0], "cgroup") == 0 && lists(kind[2], mount->controller);
    if (!is_first && (mount->source || strcmp(kind[0], "cgroup2") != 0))
        return;
    cgroup_mount_deinit(mount);
    *mount = (struct cgroup_mount){is_first ? RAW_LIMIT_CGROUP_V1 : RAW_LIMIT_CGROUP_V2,
                                   unescaped(root, fields[4]), unescaped("", fields[3]),
                                   mount->controller};
}

struct cgroup_mount cgroup_mount_of(const char *controller, const char *mountinfo, const char *root)
{
    struct cgroup_mount mount = {.controller = controller};
    AUTO_FREE char *copy = string_copy(mountinfo);
    for (char *line, *rest = copy;
         mount.source != RAW_LIMIT_CGROUP_V1 && (line = strsep(&rest, "\n"));)
        read_mount(line, root, &mount);
    return mount;
}

struct cgroup_mount cgroup_mount_parse(const char *mountinfo, const char *root)
{
    return cgroup_mount_of("memory", mountinfo, root);
}

void cgroup_mount_deinit(struct cgroup_mount *mount)
{
    free(mount->folder);
    free(mount->cgroup);
}

// NULL if the cgroup lies outside what is mounted.
static char *folder_of_cgroup(const struct cgroup_mount *mount, const char *cgroup)
{
    size_t length = strcmp(mount->cgroup, "/") == 0 ? 0 : strlen(mount->cgroup);
    if (strncmp(cgroup, mount->cgroup, length) != 0 || (cgroup[length] && cgroup[length] != '/') ||
        strstr(cgroup, "/.."))
        return NULL;
    return string_format("%s%s", mount->folder, strcmp(cgroup, "/") == 0 ? "" : cgroup + length);
}

// Each line is "HIERARCHY:CONTROLLERS:CGROUP", with no controllers for version 2.
char *cgroup_folder_of_member(const struct cgroup_mount *mount, const char *membership)
{
    AUTO_FREE char *copy = string_copy(membership);
    for (char *line, *rest = copy; mount->source && (line = strsep(&rest, "\n"));) {
        strsep(&line, ":");
        char *controllers = strsep(&line, ":");
        if (line && (mount->source == RAW_LIMIT_CGROUP_V1 ? lists(controllers, mount->controller)
                                                          : !*controllers))
            return folder_of_cgroup(mount, line);
    }
    return NULL;
}

static void set_limit(struct cgroup_place *place, const char *folder, uint64_t bytes)
{
    free(place->limit_folder);
    place->limit_folder = string_copy(folder);
    place->limit_bytes = bytes;
}

// Of equal limits the outer one is reached first, as when Slurm gives a job and its step the same.
static void visit(const struct cgroup_mount *mount, const char *folder, uint64_t node_bytes,
                  struct cgroup_place *place)
{
    AUTO_FREE char *limit = proc_read(folder, files[mount->source].limit);
    if (*limit && !place->own_folder)
        place->own_folder = string_copy(folder);
    uint64_t bytes = strtoull(limit, NULL, 10); // "max" gives 0.
    if (bytes && bytes < node_bytes && bytes <= place->limit_bytes)
        set_limit(place, folder, bytes);
}

// Version 1 also tells of a limit that lies above what a container has mounted.
static void find_hidden_limit(const struct cgroup_mount *mount, struct cgroup_place *place)
{
    AUTO_FREE char *stat = proc_read(mount->folder, "memory.stat");
    uint64_t bytes;
    if (proc_keyed_number(stat, "hierarchical_memory_limit", &bytes) && bytes &&
        bytes < place->limit_bytes)
        set_limit(place, mount->folder, bytes);
}

struct cgroup_place cgroup_place_find(const struct cgroup_mount *mount, const char *membership,
                                      uint64_t node_bytes)
{
    struct cgroup_place place = {.limit_bytes = node_bytes};
    AUTO_FREE char *folder = cgroup_folder_of_member(mount, membership);
    if (!folder)
        return place;
    visit(mount, folder, node_bytes, &place);
    for (char *slash; (slash = strrchr(folder + strlen(mount->folder), '/'));) {
        *slash = '\0';
        visit(mount, folder, node_bytes, &place);
    }
    if (mount->source == RAW_LIMIT_CGROUP_V1 && strcmp(mount->cgroup, "/") != 0)
        find_hidden_limit(mount, &place);
    return place;
}

void cgroup_place_deinit(struct cgroup_place *place)
{
    free(place->own_folder);
    free(place->limit_folder);
}

bool cgroup_read_usage(const char *folder, enum raw_limit_source source, uint64_t *bytes)
{
    AUTO_FREE char *usage = proc_read(folder, files[source].usage);
    AUTO_FREE char *stat = proc_read(folder, "memory.stat");
    *bytes = strtoull(usage, NULL, 10);
    for (size_t i = 0; i < COUNT_OF(files->reclaimable); i++) {
        const char *key = files[source].reclaimable[i];
        uint64_t reclaimable;
        if (key && proc_keyed_number(stat, key, &reclaimable))
            *bytes -= MIN(*bytes, reclaimable);
    }
    return isdigit((unsigned char)*usage) && *stat;
}

bool cgroup_read_kills(const char *folder, enum raw_limit_source source, uint64_t *count)
{
    AUTO_FREE char *events = proc_read(folder, files[source].kills);
    return proc_keyed_number(events, "oom_kill", count);
}
