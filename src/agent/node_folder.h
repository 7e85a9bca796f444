// Recording on the node, for where the run's own folder is on a file system that does not suit
// shared mappings. The processes write to a private folder, and the agent copies their pages out.
#pragma once

#include "agent/page_file.h"

struct file_system {
    const char *name;
    // Local, and writes in place: a mapped page whose blocks were reserved can always be written.
    bool suits_mappings;
    uint64_t free_bytes;
};

struct error *file_system_of(const char *path, struct file_system *out);

// The folder that would hold a node's folder, or NULL if none will do.
const char *node_folder_parent(void);
// Makes the folder, whose name only those who know the job's secret can guess.
struct error *node_folder_create(uint64_t secret, char **out);
// The folder that a killed agent of this node left, or NULL.
char *node_folder_find(uint64_t secret);

// Copies the pages that have changed, and removes the files of processes that have ended. Those
// of them that hold no record are added to `lost_count`.
struct error *node_folder_copy_out(const char *folder, struct page_file *file,
                                   uint32_t *lost_count);
