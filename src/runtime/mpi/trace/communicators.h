// Who a communicator is, in a trace. Its members come to the same key without a message, from how
// it was made (makers.c). One whose making was not seen, or that reaches outside MPI_COMM_WORLD,
// has none, and its messages are never matched. Nothing here asks MPI, so any handle will do.
//
// A window is a communicator too, and so is whatever MPI keeps apart from its parent's order: a
// persistent collective, and partitioned messages.
#pragma once

#include "runtime/lane.h"
#include "runtime/mpi/intercept.h"

struct mpi_communicator {
    struct raw_communicator raw; // Its key is 0 if it is not known.
    const char *made_by;
    word handle; // Once it is remembered.
    uint32_t id; // In the record, or 0 until it is there.
    // MPI has all members make these calls in the same order, one thread at a time.
    uint64_t collective_count;
    uint64_t persistent_count;
};

// NULL if it is not known.
struct mpi_communicator *mpi_communicator_find(word handle);

// The same, for a thread's own lane. Most calls use the communicator that the last one did.
HOT struct mpi_communicator *mpi_communicator_recall(struct lane *lane, word handle)
{
    struct mpi_communicator *note = lane->recent_communicator;
    if (LIKELY(note && note->handle == mpi_handle(handle) &&
               __atomic_load_n(&note->raw.key, __ATOMIC_ACQUIRE)))
        return note;
    return lane->recent_communicator = mpi_communicator_find(handle);
}

void mpi_communicator_remember(word handle, const struct mpi_communicator *communicator);
void mpi_communicator_forget(word handle);

uint32_t mpi_communicator_record(struct mpi_communicator *communicator, const struct lane *lane);

// What a part calls it; 0 for NULL.
HOT uint32_t mpi_communicator_id(struct mpi_communicator *communicator,
                                 const struct mpi_visit *visit)
{
    if (UNLIKELY(!communicator))
        return 0;
    return LIKELY(communicator->id) ? communicator->id
                                    : mpi_communicator_record(communicator, visit->call.lane);
}

// Keeps apart the keys that are made in different ways.
enum mpi_descent { BY_COLLECTIVE = 1, BY_PERSISTENCE, BY_PARTITIONS, BY_MEMBERS, BY_BEING_SELF };

// A key that stands for both values, in this order.
uint64_t mpi_key_mix(uint64_t key, uint64_t value);
// How often this process has asked about the key before.
uint64_t mpi_key_turn(uint64_t key);

// One with the parent's members, which the call has made as the parent's `turn`-th of its descent.
struct mpi_communicator mpi_communicator_child(const struct mpi_communicator *parent,
                                               const struct mpi_visit *visit,
                                               enum mpi_descent descent, uint64_t turn);
