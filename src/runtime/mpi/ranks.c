#include "runtime/mpi/ranks.h"

#include "runtime/mpi/world.h"
#include "runtime/notes.h"

#include <errno.h>

// A note holds while its stamp is its handle's. Handles share the counters behind the stamps, so
// freeing one may make MPI be asked again about another.
enum { COUNTER_BITS = 8, COUNTER_COUNT = 1 << COUNTER_BITS };
static uint32_t free_counts[COUNTER_COUNT];

// Threads that fill in a note at the same time write the same values, and the stamp last.
struct shape_note {
    uint32_t stamp;
    struct mpi_shape shape;
};

struct rank_note {
    uint32_t stamp;
    int world_rank;
};

static struct notes shapes, world_ranks;

static uint32_t *free_count_of(word handle)
{
    return &free_counts[notes_hash(handle, 0) >> (64 - COUNTER_BITS)];
}

static uint32_t stamp_of(word handle)
{
    return __atomic_load_n(free_count_of(handle), __ATOMIC_RELAXED) + 1;
}

void mpi_ranks_forget(word handle)
{
    __atomic_fetch_add(free_count_of(handle), 1, __ATOMIC_RELAXED);
}

void mpi_ranks_forget_all(void)
{
    for (int i = 0; i < COUNTER_COUNT; i++)
        __atomic_fetch_add(&free_counts[i], 1, __ATOMIC_RELAXED);
}

static struct mpi_partners ask_grid_neighbours(word comm)
{
    int dimensions = 0;
    mpi.Cartdim_get(comm, &dimensions);
    struct mpi_partners neighbours = {.count = 2 * dimensions};
    for (int i = 0; i < dimensions && 2 * i < 64; i++) {
        int below, above;
        mpi.Cart_shift(comm, i, 1, &below, &above);
        neighbours.absent |= (uint64_t)(below == mpi.abi.proc_null) << 2 * i;
        neighbours.absent |= (uint64_t)(above == mpi.abi.proc_null) << (2 * i + 1);
    }
    return neighbours;
}

static void ask_neighbours(word comm, struct mpi_shape *shape)
{
    int topology = 0, is_weighted;
    mpi.Topo_test(comm, &topology);
    if (topology == mpi.abi.dist_graph) {
        mpi.Dist_graph_neighbors_count(comm, &shape->sources.count, &shape->destinations.count,
                                       &is_weighted);
        return;
    }
    if (topology == mpi.abi.cart)
        shape->sources = ask_grid_neighbours(comm);
    else if (topology == mpi.abi.graph)
        mpi.Graph_neighbors_count(comm, shape->rank, &shape->sources.count);
    shape->destinations = shape->sources;
}

__attribute__((cold, noinline)) static struct mpi_shape ask_shape(word comm)
{
    int program_errno = errno, is_inter = 0;
    struct mpi_shape shape = {0};
    mpi.Comm_rank(comm, &shape.rank);
    mpi.Comm_size(comm, &shape.size);
    mpi.Comm_test_inter(comm, &is_inter);
    shape.is_inter = is_inter;
    shape.remote_size = shape.size;
    if (is_inter)
        mpi.Comm_remote_size(comm, &shape.remote_size);
    else
        ask_neighbours(comm, &shape);
    errno = program_errno;
    return shape;
}

const struct mpi_shape *mpi_shape_of(word comm)
{
    static const struct mpi_shape nobody;
    comm = mpi_handle(comm);
    struct shape_note *note = notes_get(&shapes, comm, 0, sizeof *note);
    if (!note)
        return &nobody;
    uint32_t stamp = stamp_of(comm);
    if (UNLIKELY(__atomic_load_n(&note->stamp, __ATOMIC_ACQUIRE) != stamp)) {
        note->shape = ask_shape(comm);
        __atomic_store_n(&note->stamp, stamp, __ATOMIC_RELEASE);
    }
    return &note->shape;
}

static int ask_addressed_group(word comm, word *group)
{
    int is_inter = 0;
    mpi.Comm_test_inter(comm, &is_inter);
    return is_inter ? mpi.Comm_remote_group(comm, group) : mpi.Comm_group(comm, group);
}

typedef int group_query(word handle, word *group);

// One rank at a time: translating a whole group takes the square of its size in Open MPI.
__attribute__((cold, noinline)) static int ask_world_rank(word handle, int rank,
                                                          group_query *ask_group)
{
    int program_errno = errno, world_rank = MPI_NO_RANK;
    word world = 0, group = 0;
    if (mpi_world_group(&world)) {
        if (ask_group(handle, &group) == 0) {
            mpi.Group_translate_ranks(group, 1, &rank, world, &world_rank);
            mpi.Group_free(&group);
        }
        mpi.Group_free(&world);
    }
    errno = program_errno;
    return world_rank < 0 ? MPI_NO_RANK : world_rank;
}

static int world_rank_of(word handle, int rank, group_query *ask_group)
{
    struct rank_note *note = notes_get(&world_ranks, handle, rank, sizeof *note);
    if (!note)
        return MPI_NO_RANK;
    uint32_t stamp = stamp_of(handle);
    if (UNLIKELY(__atomic_load_n(&note->stamp, __ATOMIC_ACQUIRE) != stamp)) {
        note->world_rank = ask_world_rank(handle, rank, ask_group);
        __atomic_store_n(&note->stamp, stamp, __ATOMIC_RELEASE);
    }
    return note->world_rank;
}

int mpi_world_rank_in_other_comm(word comm, int rank)
{
    return world_rank_of(mpi_handle(comm), rank, ask_addressed_group);
}

int mpi_world_rank_in_window(word window, int rank)
{
    return world_rank_of(mpi_handle(window), rank, mpi.Win_get_group);
}
