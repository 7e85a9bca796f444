// What a call or a request does, from its start to its end, and the parts that tell of both.
#pragma once

#include "runtime/mpi/trace/handlers.h"

// Where a message goes to or comes from.
struct envelope {
    int32_t peer;
    int32_t tag;
};

struct mpi_start {
    // Its request in the parts, or 0. One that both sends and receives has the next for its send.
    uint64_t request;
    uint32_t communicator;
    // In one byte, since a test of several bytes that were just stored would stall.
    bool sends : 1, receives : 1, is_collective : 1;
    uint8_t detail;     // The flags of its send, or the shape of its collective.
    bool is_recorded;   // It began while recording was on.
    bool has_no_status; // None that tells what it received.
    bool is_cancelling; // MPI_Cancel was called for it.
    bool is_persistent; // The rest is kept for the next MPI_Start.
    bool is_shared;     // Of a note: its handle has been given for two sends at once.
    struct envelope to; // `peer` is the root of a collective.
    struct envelope from;
    uint64_t in_bytes;
    uint64_t out_bytes;
    uint64_t number; // Of its collective.
};

// Before a call that may block.
void start_intend(const struct mpi_visit *visit, const struct mpi_start *start);
// After a call that took place, of any form. `status` is that of a blocking receive.
void start_report(const struct mpi_visit *visit, struct mpi_start *start, const void *status);

// Begins a request, and keeps it under its handle: that of a request, or of a probed message.
void start_begin(const struct mpi_visit *visit, struct mpi_start *start, word handle);
// Keeps one that has begun.
void start_keep(const struct mpi_visit *visit, const struct mpi_start *start, word handle);

// Once a request completes, another thread may be given its handle at any moment. So it is taken
// out of its note before the call, and put back if it is still pending.
struct taken_start {
    struct mpi_start *note; // NULL if the handle has no request under way.
    word handle;
    struct mpi_start start;
};

void start_take(struct taken_start *taken, word handle);

static inline void start_put_back(const struct taken_start *taken)
{
    taken->note->request = taken->start.request;
}

static inline bool start_needs_status(const struct mpi_start *start)
{
    return (start->receives && !start->has_no_status) || start->is_cancelling;
}

// It is complete. `status` is read only if it is needed.
void start_end(const struct mpi_visit *visit, const struct mpi_start *start, const void *status);
// It is over, and what became of it is not known.
void start_abandon(const struct mpi_visit *visit, const struct mpi_start *start);
// Before a call that waits for it.
void start_intend_end(const struct mpi_visit *visit, int which, const struct mpi_start *start);

static inline struct envelope envelope_in(const void *status)
{
    const int *fields = (const int *)((const char *)status + mpi.abi.source_offset);
    return (struct envelope){fields[0], fields[1]};
}

static inline struct part envelope_part(enum part_type type, uint32_t communicator,
                                        struct envelope envelope)
{
    bool is_wild = envelope.peer == PART_ANY || envelope.tag == PART_ANY;
    return (struct part){.type = type,
                         .flags = type == PART_POST && is_wild ? PART_IS_WILD : 0,
                         .communicator = communicator,
                         .peer = envelope.peer,
                         .tag = envelope.tag};
}
