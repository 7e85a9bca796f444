// Finds the processes that record in a folder, polls their memory and notes how they end.
#pragma once

#include "agent/pools.h"
#include "agent/survey.h"
#include "base/folder.h"

struct watched;

struct watch {
    struct journal *journal;
    DIR *folder;
    int endings; // A descriptor that is readable when a watched process has ended.
    uint64_t pid_namespace;
    struct numbering pids;          // All that were ever watched.
    VECTOR(uint64_t) ended_records; // By pid: its last record, 0 while it is watched.
    VECTOR(struct watched *) running;
    struct pools pools;
    struct surveyor surveyor;
    int stop_errno;      // Why a process stopped recording, if one has.
    bool has_seen_rank;  // A process that no recorded one started.
    bool has_sudden_end; // Such a process was killed or has crashed. For the agent to clear.
};

// Needs deinit even if it fails.
struct error *watch_init(struct watch *watch, const char *folder, struct journal *journal);
void watch_deinit(struct watch *watch);

// Returns how many files it had to go through, which is one for each process there ever was.
size_t watch_find_new(struct watch *watch);
// Reads the memory of each process and pool. It is recorded for good if `spacing_ns` has passed
// since that was last done, and else for a minute.
void watch_poll(struct watch *watch, uint64_t spacing_ns);
// Under `assay heap`, looks into the processes that have grown most, as far as there is time.
void watch_survey(struct watch *watch);
// One of the processes that are being watched, or 0.
pid_t watch_some_pid(const struct watch *watch);
// Returns whether there were any.
bool watch_note_endings(struct watch *watch);
// Whether this process, or with 0 any rank, is being watched and has not yet called exit. What a
// rank has left behind is no rank.
bool watch_sees_running(struct watch *watch, pid_t pid);
