// The MPI library of this process: which it is, and what it can be asked.
#pragma once

#include "runtime/mpi/abi.h"

#include <stddef.h>

// Local queries, asked by their PMPI names so that the program's own profiling layer sees none.
// An MPI that lacks one of these counts as unknown.
#define MPI_QUERIES(QUERY)                                                                       \
    QUERY(Initialized, int *flag)                                                                \
    QUERY(Finalized, int *flag)                                                                  \
    QUERY(Query_thread, int *level)                                                              \
    QUERY(Error_class, int code, int *class)                                                     \
    QUERY(Comm_rank, word comm, int *rank)                                                       \
    QUERY(Comm_size, word comm, int *size)                                                       \
    QUERY(Comm_test_inter, word comm, int *flag)                                                 \
    QUERY(Comm_remote_size, word comm, int *size)                                                \
    QUERY(Comm_group, word comm, word *group)                                                    \
    QUERY(Comm_remote_group, word comm, word *group)                                             \
    QUERY(Win_get_group, word window, word *group)                                               \
    QUERY(Group_rank, word group, int *rank)                                                     \
    QUERY(Group_size, word group, int *size)                                                     \
    QUERY(Group_translate_ranks, word from, int count, const int *ranks, word to, int *out)      \
    QUERY(Group_free, word *group)                                                               \
    QUERY(Topo_test, word comm, int *topology)                                                   \
    QUERY(Cartdim_get, word comm, int *dimensions)                                               \
    QUERY(Cart_shift, word comm, int dimension, int step, int *below, int *above)                \
    QUERY(Graph_neighbors_count, word comm, int rank, int *count)                                \
    QUERY(Dist_graph_neighbors_count, word comm, int *sources, int *destinations, int *weighted) \
    QUERY(Type_size_x, word type, int64_t *bytes)                                                \
    QUERY(Get_elements_x, const void *status, word type, int64_t *count)                         \
    QUERY(Test_cancelled, const void *status, int *flag)                                         \
    QUERY(Request_get_status, word request, int *flag, void *status)

struct mpi_library {
    bool is_known;      // If not, the rest is unset, and every call is only passed on.
    bool is_threaded;   // Several threads may be in it at once.
    struct mpi_abi abi; // With the values of its constants filled in.
#define DECLARE(name, ...) int (*name)(__VA_ARGS__);
    MPI_QUERIES(DECLARE)
#undef DECLARE
    int (*Group_from_session_pset)(word session, const char *name, word *group); // Or NULL.
};

extern struct mpi_library mpi __attribute__((visibility("hidden")));

// Fills in `mpi`, and names the library in the record. It need not have been initialised.
void mpi_identify(void);
// Some calls go to a library that is no real MPI. The record says so, unless there is a real one
// too.
void mpi_record_stranger(void);
// The calls that seemed to go to the library that was identified do not.
void mpi_disown(void);

// The handle in an argument, without the garbage above a narrow one.
static inline word mpi_handle(word argument)
{
    return mpi.abi.handle_bytes == sizeof(word) ? argument : (word)(uint32_t)argument;
}

static inline word mpi_handle_at(word array, size_t index)
{
    if (mpi.abi.handle_bytes == sizeof(word))
        return ((const word *)array)[index];
    return ((const uint32_t *)array)[index];
}

// Whether the handle is known as one that MPI gives out for many requests at once, since they were
// complete when they began. MPICH's are its built-in ones.
static inline bool mpi_request_is_shared(word handle)
{
    if (mpi.abi.id == RAW_MPI_OPEN_MPI)
        return handle == mpi.abi.request_empty.value;
    return mpi.abi.id == RAW_MPI_MPICH && handle >> 26 == 0x6c000000 >> 26;
}

static inline int mpi_error_class(int code)
{
    int class = 0;
    mpi.Error_class(code, &class);
    return class;
}

// The type of no elements may be anything, and so is not looked at.
static inline uint64_t mpi_bytes(int64_t count, word type)
{
    int64_t bytes = 0;
    if (count > 0)
        mpi.Type_size_x(type, &bytes);
    return bytes > 0 ? (uint64_t)count * bytes : 0;
}

// What a completed receive or read really got.
static inline uint64_t mpi_status_bytes(const void *status)
{
    const struct mpi_status_mpich *mpich = status;
    if (mpi.abi.id == RAW_MPI_MPICH)
        return (uint64_t)mpich->high_bytes << 32 | mpich->low_bytes;
    if (mpi.abi.id == RAW_MPI_OPEN_MPI)
        return ((const struct mpi_status_open_mpi *)status)->bytes;
    int64_t bytes = 0;
    mpi.Get_elements_x(status, mpi.abi.byte.value, &bytes);
    return bytes > 0 ? bytes : 0;
}

// Only for the request of a receive: MPI-IO leaves this part of a status unset.
static inline bool mpi_status_is_cancelled(const void *status)
{
    // The analyser does not see MPI fill a status whose address it is given as an integer.
    // NOLINTBEGIN(clang-analyzer-core.uninitialized.UndefReturn)
    if (mpi.abi.id == RAW_MPI_MPICH)
        return ((const struct mpi_status_mpich *)status)->is_cancelled;
    if (mpi.abi.id == RAW_MPI_OPEN_MPI)
        return ((const struct mpi_status_open_mpi *)status)->is_cancelled;
    // NOLINTEND(clang-analyzer-core.uninitialized.UndefReturn)
    int is_cancelled = 0;
    mpi.Test_cancelled(status, &is_cancelled);
    return is_cancelled;
}
