// The cast of a trace: its threads, sites and communicators. Events refer to them by number.
#pragma once

#include "base/numbering.h"
#include "record/event.h"
#include "store/store.h"

#define AUTO_TRACE AUTO(trace_deinit)

enum { NO_PROCESS = UINT32_MAX, NO_POSITION = -1 };

struct trace_process {
    int64_t id; // In the table `process`.
    int rank;
    int64_t host;
    // Its threads follow one another.
    uint32_t first_thread;
    uint32_t thread_count;
};

struct trace_thread {
    int64_t id; // In the table `thread`.
    uint32_t process;
    uint32_t clock;
    int64_t from_ns; // Its events are known between these two.
    int64_t to_ns;
    bool is_main; // Of its rank.
    bool is_cut;  // It ran on after `to_ns`.
};

// The ids are those of the run file's tables, or 0.
struct trace_site {
    uint32_t path;
    uint32_t operation;
    uint32_t file;
    uint32_t region;
    bool is_mpi; // Its activity is 'mpi'.
};

// In an inter-communicator the positions from `first_size` on are those of the second group.
struct communicator {
    uint32_t roster;
    uint32_t first_size;
    uint32_t size;
    size_t first_member;
};

struct trace {
    struct store *store;
    uint32_t clock_count;
    VECTOR(struct trace_process) processes;
    VECTOR(struct trace_thread) threads;
    VECTOR(struct trace_site) sites;           // The first stands for none,
    VECTOR(struct communicator) communicators; // and here too.
    VECTOR(uint32_t) members;                  // Processes, or NO_PROCESS.
    struct numbering member_keys;              // Of (roster, process), and for each:
    VECTOR(int32_t) positions;
};

// A run with no trace gives no threads. Fails if the tables do not fit together.
struct error *trace_load(struct store *store, struct trace *trace);
void trace_deinit(struct trace *trace);

// NO_PROCESS for PART_ANY, and for a member that left no record.
static inline uint32_t trace_member(const struct trace *trace, uint32_t communicator,
                                    int32_t position)
{
    const struct communicator *members = &trace->communicators.items[communicator];
    return (uint32_t)position < members->size
               ? trace->members.items[members->first_member + position]
               : NO_PROCESS;
}

// Or NO_POSITION.
int32_t trace_position(const struct trace *trace, uint32_t communicator, uint32_t process);

static inline int trace_rank_of(const struct trace *trace, uint32_t thread)
{
    return trace->processes.items[trace->threads.items[thread].process].rank;
}

// As the JSON report and the run file spell them; NULL for PATTERN_NONE.
extern const char *const pattern_keys[PATTERN_COUNT];
