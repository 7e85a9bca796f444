// Who is in a communicator or a window. MPI is asked once, and the answer is kept until the handle
// is freed. Each handle must have just been accepted by a call. All keep errno.
#pragma once

#include "runtime/mpi/library.h"

enum { MPI_NO_RANK = -1 };

// The processes that a collective call sends to, or receives from.
struct mpi_partners {
    int count;
    uint64_t absent; // A bit for each of the first 64 that is MPI_PROC_NULL, at the edge of a grid.
};

struct mpi_shape {
    int rank;
    int size;
    int remote_size; // The same as `size` but in an inter-communicator.
    bool is_inter;
    struct mpi_partners sources, destinations; // The neighbours in its topology.
};

const struct mpi_shape *mpi_shape_of(word comm);

// The rank in MPI_COMM_WORLD, or MPI_NO_RANK for a process outside it.
int mpi_world_rank_in_other_comm(word comm, int rank);
int mpi_world_rank_in_window(word window, int rank);

static inline int mpi_world_rank_in_comm(word comm, int rank)
{
    bool is_world = mpi_handle(comm) == mpi.abi.comm_world.value;
    return is_world ? rank : mpi_world_rank_in_other_comm(comm, rank);
}

// The handle may come to mean something else. This one takes any value.
void mpi_ranks_forget(word handle);
void mpi_ranks_forget_all(void);
