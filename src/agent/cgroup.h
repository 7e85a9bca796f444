// Memory cgroups, as Documentation/admin-guide/cgroup-v2.rst and cgroup-v1/memory.rst of Linux
// describe them. `root` is put before every absolute path, and is "" for the machine's own files.
#pragma once

#include "base/memory.h"
#include "record/agent.h"

// The hierarchy that has a controller.
struct cgroup_mount {
    enum raw_limit_source source; // RAW_LIMIT_NODE if there is none.
    char *folder;
    char *cgroup; // The one that the folder stands for. In a container it need not be the root.
    const char *controller;
};

struct cgroup_mount cgroup_mount_of(const char *controller, const char *mountinfo,
                                    const char *root);
// That of the memory controller.
struct cgroup_mount cgroup_mount_parse(const char *mountinfo, const char *root);
void cgroup_mount_deinit(struct cgroup_mount *mount);
// A new string, or NULL if the process's cgroup is not mounted. `membership` is as below.
char *cgroup_folder_of_member(const struct cgroup_mount *mount, const char *membership);

// What holds for the memory of one process.
struct cgroup_place {
    char *own_folder;   // Of its cgroup, or the nearest above with the controller; or NULL.
    char *limit_folder; // Of the cgroup with the lowest limit; NULL if there is none.
    uint64_t limit_bytes;
};

// `membership` is the text of /proc/PID/cgroup. A limit of `node_bytes` or more is none.
struct cgroup_place cgroup_place_find(const struct cgroup_mount *mount, const char *membership,
                                      uint64_t node_bytes);
void cgroup_place_deinit(struct cgroup_place *place);

// What counts against the cgroup's limit and cannot be reclaimed. False if the cgroup is gone.
bool cgroup_read_usage(const char *folder, enum raw_limit_source source, uint64_t *bytes);
// How many of its processes any out-of-memory killer has ended. False before Linux 4.13.
bool cgroup_read_kills(const char *folder, enum raw_limit_source source, uint64_t *count);
