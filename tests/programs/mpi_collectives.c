// Every collective in its three forms, on three ranks. Arguments that the standard ignores are
// null.
#include "mpi_ledger.h"

#if MPI_VERSION >= 4
#define PERSISTENT(in, out, name, ...)                      \
    DO_C(0, 0, name, __VA_ARGS__, MPI_INFO_NULL, &request); \
    DO(in, out, MPI_Start, &request);                       \
    WAIT(&request);                                         \
    DO(0, 0, MPI_Request_free, &request)
#else
#define PERSISTENT(...)
#endif

#define TWO_FORMS(in, out, name, immediate, ...)           \
    DO_C(in, out, MPI_##name, __VA_ARGS__);                \
    DO_C(in, out, MPI_##immediate, __VA_ARGS__, &request); \
    WAIT(&request)
#define FORMS(in, out, name, immediate, ...)          \
    TWO_FORMS(in, out, name, immediate, __VA_ARGS__); \
    PERSISTENT(in, out, MPI_##name##_init, __VA_ARGS__)

#define WORLD MPI_COMM_WORLD
#define NO_TYPE MPI_DATATYPE_NULL

static int give[64], take[64];
static MPI_Request request;
static const count_type rising[] = {1, 2, 3}, twos[] = {2, 2, 2};
static const offset_type offsets[] = {0, 16, 32};

static void rooted(void)
{
    long own = 4L * (rank + 1);
    FORMS(rank == 1 ? 0 : 20, rank == 1 ? 20 : 0, Bcast, Ibcast, give, 5, MPI_INT, 1, WORLD);
    FORMS(rank == 1 ? 8 : 0, 8, Reduce, Ireduce, give, take, 2, MPI_INT, MPI_SUM, 1, WORLD);
    if (rank == 1) {
        FORMS(24, 8, Gather, Igather, give, 2, MPI_INT, take, 2, MPI_INT, 1, WORLD);
        FORMS(24, own, Gatherv, Igatherv, MPI_IN_PLACE, 0, NO_TYPE, take, rising, offsets, MPI_INT,
              1, WORLD);
        FORMS(8, 24, Scatter, Iscatter, give, 2, MPI_INT, MPI_IN_PLACE, 0, NO_TYPE, 1, WORLD);
        FORMS(own, 24, Scatterv, Iscatterv, give, rising, offsets, MPI_INT, take, 2, MPI_INT, 1,
              WORLD);
    } else {
        FORMS(0, 8, Gather, Igather, give, 2, MPI_INT, NULL, 9, NO_TYPE, 1, WORLD);
        FORMS(0, own, Gatherv, Igatherv, give, rank + 1, MPI_INT, NULL, NULL, NULL, NO_TYPE, 1,
              WORLD);
        FORMS(8, 0, Scatter, Iscatter, NULL, 9, NO_TYPE, take, 2, MPI_INT, 1, WORLD);
        FORMS(own, 0, Scatterv, Iscatterv, NULL, NULL, NULL, NO_TYPE, take, rank + 1, MPI_INT, 1,
              WORLD);
    }
}

static void reductions(void)
{
    FORMS(8, 8, Allreduce, Iallreduce, give, take, 1, MPI_DOUBLE, MPI_SUM, WORLD);
    FORMS(12, 12, Scan, Iscan, MPI_IN_PLACE, take, 3, MPI_INT, MPI_SUM, WORLD);
    FORMS(rank ? 12 : 0, 12, Exscan, Iexscan, give, take, 3, MPI_INT, MPI_SUM, WORLD);
    FORMS(4L * (rank + 1), 24, Reduce_scatter, Ireduce_scatter, give, take, rising, MPI_INT,
          MPI_SUM, WORLD);
    FORMS(8, 24, Reduce_scatter_block, Ireduce_scatter_block, give, take, 2, MPI_INT, MPI_SUM,
          WORLD);
    DO(0, 0, MPI_Ibarrier, WORLD, &request);
    WAIT(&request);
}

static void all_to_all(void)
{
    long own = 4L * (rank + 1);
    const count_type mine[] = {rank + 1, rank + 1, rank + 1};
    const MPI_Datatype types[] = {MPI_CHAR, MPI_SHORT, MPI_INT};
    const MPI_Datatype my_types[] = {types[rank], types[rank], types[rank]};
    FORMS(24, 8, Allgather, Iallgather, give, 2, MPI_INT, take, 2, MPI_INT, WORLD);
    FORMS(24, own, Allgatherv, Iallgatherv, give, rank + 1, MPI_INT, take, rising, offsets, MPI_INT,
          WORLD);
    FORMS(24, 24, Alltoall, Ialltoall, give, 2, MPI_INT, take, 2, MPI_INT, WORLD);
    FORMS(3 * own, 24, Alltoallv, Ialltoallv, give, rising, offsets, MPI_INT, take, mine, offsets,
          MPI_INT, WORLD);
    FORMS(6 << rank, 14, Alltoallw, Ialltoallw, give, twos, offsets, types, take, twos, offsets,
          my_types, WORLD);
}

static void in_place(void)
{
    const MPI_Datatype types[] = {MPI_INT, MPI_INT, MPI_INT};
    DO_C(24, 8, MPI_Allgather, MPI_IN_PLACE, 9, NO_TYPE, take, 2, MPI_INT, WORLD);
    DO_C(24, 4L * (rank + 1), MPI_Allgatherv, MPI_IN_PLACE, 9, NO_TYPE, take, rising, offsets,
         MPI_INT, WORLD);
    DO_C(24, 24, MPI_Alltoall, MPI_IN_PLACE, 9, NO_TYPE, take, 2, MPI_INT, WORLD);
    DO_C(24, 24, MPI_Alltoallv, MPI_IN_PLACE, NULL, NULL, NO_TYPE, take, twos, offsets, MPI_INT,
         WORLD);
    DO_C(24, 24, MPI_Alltoallw, MPI_IN_PLACE, NULL, NULL, NULL, take, twos, offsets, types, WORLD);
}

// Each piece is two ints.
static void with_neighbours(MPI_Comm comm, long sources, long destinations)
{
    const MPI_Aint byte_offsets[] = {0, 16, 32};
    const MPI_Datatype types[] = {MPI_INT, MPI_INT, MPI_INT};
    long in = 8 * sources, out = 8 * destinations, once = destinations ? 8 : 0;
    FORMS(in, once, Neighbor_allgather, Ineighbor_allgather, give, 2, MPI_INT, take, 2, MPI_INT,
          comm);
    FORMS(in, once, Neighbor_allgatherv, Ineighbor_allgatherv, give, 2, MPI_INT, take, twos,
          offsets, MPI_INT, comm);
    FORMS(in, out, Neighbor_alltoall, Ineighbor_alltoall, give, 2, MPI_INT, take, 2, MPI_INT, comm);
    FORMS(in, out, Neighbor_alltoallv, Ineighbor_alltoallv, give, twos, offsets, MPI_INT, take,
          twos, offsets, MPI_INT, comm);
    FORMS(in, out, Neighbor_alltoallw, Ineighbor_alltoallw, give, twos, byte_offsets, types, take,
          twos, byte_offsets, types, comm);
    DO(0, 0, MPI_Comm_free, &comm);
}

static void topologies(void)
{
    MPI_Comm comm;
    int ranks[] = {0, 1, 2}, weights[] = {1, 1, 1};
    DO(0, 0, MPI_Cart_create, WORLD, 1, &size, (int[]){0}, 0, &comm); // A line, with two ends.
    with_neighbours(comm, 1 + (rank == 1), 1 + (rank == 1));
    DO(0, 0, MPI_Graph_create, WORLD, 3, (int[]){2, 3, 4}, (int[]){1, 2, 0, 0}, 0,
       &comm); // A star.
    with_neighbours(comm, 1 + (rank == 0), 1 + (rank == 0));
    // From each rank to the higher ones.
    DO(0, 0, MPI_Dist_graph_create_adjacent, WORLD, rank, ranks, weights, 2 - rank,
       ranks + rank + 1, weights, MPI_INFO_NULL, 0, &comm);
    with_neighbours(comm, rank, 2 - rank);
}

// Ranks 0 and 1 face rank 2.
static void between_groups(void)
{
    MPI_Comm half, inter;
    DO(0, 0, MPI_Comm_split, WORLD, rank / 2, 0, &half);
    DO(0, 0, MPI_Intercomm_create, half, 0, WORLD, rank < 2 ? 2 : 0, 0, &inter);
    int root = (int[]){MPI_PROC_NULL, MPI_ROOT, 1}[rank], lone_root = rank == 2 ? MPI_ROOT : 0;
    long at_root = rank == 1 ? 8 : 0, across = rank == 2 ? 8 : 0, remote = rank == 2 ? 16 : 8;
    TWO_FORMS(across, at_root, Bcast, Ibcast, give, 2, MPI_INT, root, inter);
    TWO_FORMS(at_root, across, Reduce, Ireduce, give, take, 2, MPI_INT, MPI_SUM, root, inter);
    TWO_FORMS(2 * across, 8 - across, Gather, Igather, give, 2, MPI_INT, take, 2, MPI_INT,
              lone_root, inter);
    TWO_FORMS(across, at_root, Scatter, Iscatter, give, 2, MPI_INT, take, 2, MPI_INT, root, inter);
    TWO_FORMS(remote, 8, Allgather, Iallgather, give, 2, MPI_INT, take, 2, MPI_INT, inter);
    TWO_FORMS(remote, remote, Alltoall, Ialltoall, give, 2, MPI_INT, take, 2, MPI_INT, inter);
    DO_C(remote, 16, MPI_Reduce_scatter_block, give, take, remote / 4, MPI_INT, MPI_SUM, inter);
    DO(0, 0, MPI_Comm_free, &inter);
    DO(0, 0, MPI_Comm_free, &half);
}

int main(void)
{
    ledger_start();
    CHECK(size == 3);
    rooted();
    reductions();
    all_to_all();
    in_place();
    topologies();
    between_groups();
    return ledger_finish();
}
