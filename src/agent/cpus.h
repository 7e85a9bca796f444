// A node's CPUs: their cores and sockets, how busy they are, and what the job's cgroups allow.
#pragma once

#include "agent/journal.h"

struct cpus {
    char *root;                    // As in cgroup.h.
    VECTOR(struct raw_cpu) online; // With the ticks that they had at the start.
    bool has_topology;
    char *quota_folder; // Of the cgroup whose quota is in the journal, or NULL.
    struct raw_quota first_quota;
    uint64_t due_ns;
};

void cpus_init(struct cpus *cpus, struct journal *journal, const char *root);
void cpus_deinit(struct cpus *cpus);

// `pid` is a process of the job, which a script may have put in other cgroups than the agent's;
// or 0 if none is left.
void cpus_record(struct cpus *cpus, struct journal *journal, int pid);
