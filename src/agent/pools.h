// The memory limits that a node's processes run under: how near each is, and the kills.
#pragma once

#include "agent/cgroup.h"
#include "agent/journal.h"

struct pool {
    struct raw_usage usage;      // The latest.
    uint64_t members_bytes;      // Resident in the processes that were polled since the last poll,
    uint64_t read_members_bytes; // and when it was last read.
    uint64_t highest_bytes;
    uint64_t journaled_ns;
};

struct kill_counter {
    uint64_t count;
    bool is_gone;
};

struct pools {
    struct journal *journal;
    char *proc;
    struct cgroup_mount mount;
    uint64_t node_bytes;
    struct numbering limit_folders; // The node's own pool has "".
    VECTOR(struct pool) all;
    // Version 1 counts a kill only in the victim's own cgroup.
    struct numbering own_folders;
    VECTOR(struct kill_counter) counters;
    uint64_t node_kills;
    uint64_t counted_ns;
    bool has_sudden_end; // A process was killed since then.

    // As of the last poll.
    uint64_t longest_pause_ns; // After this long the next is due, if a limit is not to go unseen.
    bool is_closing_in;        // A pool is fuller than ever, and will soon be full.
};

// `root` is as in cgroup.h.
void pools_init(struct pools *pools, struct journal *journal, const char *root);
void pools_deinit(struct pools *pools);

// The number of the process's pool, or 0 if it has ended.
uint32_t pools_place(struct pools *pools, int pid);
// Only a pool with members is read at the next poll. Accepts the pool 0.
void pools_note_member(struct pools *pools, uint32_t pool, uint64_t rss_bytes);
void pools_poll(struct pools *pools, uint64_t spacing_ns);
// Whether any was, when last read.
bool pools_are_nearly_full(const struct pools *pools);
// Records the kills since the last count. The kernel counts one before it sends the signal.
void pools_count_kills(struct pools *pools);
