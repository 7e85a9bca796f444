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

// The files of processes that had ended before they were copied.
struct ended_files {
    struct text names;   // Each ends in a NUL.
    uint32_t lost_count; // Those that held no record. They are removed at once.
};

static inline void ended_files_deinit(struct ended_files *ended)
{
    text_deinit(&ended->names);
}

// Copies the pages that have changed.
struct error *node_folder_copy_out(const char *folder, struct page_file *file,
                                   struct ended_files *ended);
// Removes those files, once their copies are safe.
void node_folder_drop(const char *folder, const struct ended_files *ended);
