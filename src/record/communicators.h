// The communicators of a traced process. Its members agree on each one's key without a message
// (runtime/mpi/communicators.h), and each records only its own place in it.
#pragma once

#include <stdint.h>

#define RAW_WORLD_KEY UINT64_C(1)

// An item of RAW_COMMUNICATORS, whose `lane` is 0. A process may list a key more than once.
struct raw_communicator {
    uint32_t check;
    uint32_t made_by; // A text.
    uint64_t key;     // Names it among those of one MPI_COMM_WORLD.
    uint32_t rank;
    uint32_t size;        // Of the process's own group.
    uint32_t remote_size; // 0 but in an inter-communicator.
    uint32_t is_second;   // Its own group comes after the other.
};
#define RAW_COMMUNICATOR_FIXED sizeof(struct raw_communicator)

// In an inter-communicator, a raw part's `peer` is a rank of the other group. This one names the
// process itself, as MPI_ROOT does.
static inline int32_t raw_own_peer(const struct raw_communicator *communicator)
{
    return (int32_t)(communicator->remote_size + communicator->rank);
}
