// The rules of collective calls. With MPI_IN_PLACE a call counts as it would without, and the
// arguments that it makes void are left alone, as are those that only the root gives.
#include "runtime/mpi/rules.h"

// The pieces of one side of a call, one for each partner: where its counts and types are among the
// arguments, and which of the two are arrays.
struct pieces {
    enum { ALL_ALIKE, OWN_COUNTS, OWN_COUNTS_AND_TYPES } form;
    int counts;
    int types;
};

static const struct pieces gathered = {ALL_ALIKE, 4, 5}, gathered_v = {OWN_COUNTS, 4, 6};
static const struct pieces scattered = {ALL_ALIKE, 1, 2}, scattered_v = {OWN_COUNTS, 1, 3};
static const struct pieces scattered_w = {OWN_COUNTS_AND_TYPES, 1, 3};
static const struct pieces exchanged_v = {OWN_COUNTS, 5, 7};
static const struct pieces exchanged_w = {OWN_COUNTS_AND_TYPES, 5, 7};

static int64_t piece_count(const struct mpi_visit *visit, struct pieces pieces, int index)
{
    if (pieces.form == ALL_ALIKE)
        return mpi_count(visit, pieces.counts);
    const void *counts = (const void *)visit->arguments[pieces.counts];
    return visit->is_large ? ((const int64_t *)counts)[index] : ((const int *)counts)[index];
}

static uint64_t piece_bytes(const struct mpi_visit *visit, struct pieces pieces, int index)
{
    word type = visit->arguments[pieces.types];
    if (pieces.form == OWN_COUNTS_AND_TYPES)
        type = mpi_handle_at(type, index);
    return mpi_bytes(piece_count(visit, pieces, index), type);
}

static int present_count(struct mpi_partners partners)
{
    return partners.count - (partners.absent ? __builtin_popcountll(partners.absent) : 0);
}

static uint64_t total_bytes(const struct mpi_visit *visit, struct pieces pieces,
                            struct mpi_partners partners)
{
    word type = visit->arguments[pieces.types];
    if (pieces.form == ALL_ALIKE)
        return mpi_bytes(present_count(partners) * piece_count(visit, pieces, 0), type);
    uint64_t total = 0;
    for (int i = 0; i < partners.count; i++) {
        if (i < 64 && partners.absent >> i & 1)
            continue;
        total += pieces.form == OWN_COUNTS ? (uint64_t)piece_count(visit, pieces, i)
                                           : piece_bytes(visit, pieces, i);
    }
    return pieces.form == OWN_COUNTS ? mpi_bytes(total, type) : total;
}

static struct mpi_partners everyone(const struct mpi_shape *shape)
{
    return (struct mpi_partners){.count = shape->remote_size};
}

static bool is_in_place(const struct mpi_visit *visit, int position)
{
    return visit->arguments[position] == mpi.abi.in_place;
}

// The root of an inter-communicator is no member of the group that it serves, and the rest of its
// own group are neither.
struct role {
    const struct mpi_shape *shape;
    bool is_root;
    bool is_member;
};

// The communicator follows the root.
static inline struct role role_in(const struct mpi_visit *visit, int root_position)
{
    const struct mpi_shape *shape = mpi_shape_of(visit->arguments[root_position + 1]);
    int root = (int)visit->arguments[root_position];
    if (shape->is_inter)
        return (struct role){shape, .is_root = root == mpi.abi.root, .is_member = root >= 0};
    return (struct role){shape, .is_root = root == shape->rank, .is_member = shape->size > 0};
}

// (buffer, count, type, root, comm)
void rule_bcast(const struct mpi_visit *visit, struct mpi_traffic *traffic)
{
    struct role role = role_in(visit, 3);
    if (role.is_root)
        traffic->out_bytes = mpi_buffer_bytes(visit, 1);
    else if (role.is_member)
        traffic->in_bytes = mpi_buffer_bytes(visit, 1);
}

// (buffer, result, count, type, operation, root, comm)
void rule_reduce(const struct mpi_visit *visit, struct mpi_traffic *traffic)
{
    struct role role = role_in(visit, 5);
    uint64_t bytes = role.is_root || role.is_member ? mpi_buffer_bytes(visit, 2) : 0;
    traffic->out_bytes = role.is_member ? bytes : 0;
    traffic->in_bytes = role.is_root ? bytes : 0;
}

// (buffer, result, count, type, operation, comm)
void rule_allreduce(const struct mpi_visit *visit, struct mpi_traffic *traffic)
{
    traffic->in_bytes = traffic->out_bytes = mpi_buffer_bytes(visit, 2);
}

void rule_exscan(const struct mpi_visit *visit, struct mpi_traffic *traffic)
{
    rule_allreduce(visit, traffic);
    if (mpi_shape_of(visit->arguments[5])->rank == 0)
        traffic->in_bytes = 0;
}

// Even in an inter-communicator, the counts are those of the caller's own group.
static void reduce_scatter(const struct mpi_visit *visit, struct pieces pieces,
                           struct mpi_traffic *traffic)
{
    const struct mpi_shape *shape = mpi_shape_of(visit->arguments[5]);
    traffic->out_bytes = total_bytes(visit, pieces, (struct mpi_partners){.count = shape->size});
    traffic->in_bytes = piece_bytes(visit, pieces, shape->rank);
}

void rule_reduce_scatter(const struct mpi_visit *visit, struct mpi_traffic *traffic)
{
    reduce_scatter(visit, (struct pieces){OWN_COUNTS, 2, 3}, traffic);
}

void rule_reduce_scatter_block(const struct mpi_visit *visit, struct mpi_traffic *traffic)
{
    reduce_scatter(visit, (struct pieces){ALL_ALIKE, 2, 3}, traffic);
}

// The calls below take a buffer to send and its pieces, then a buffer to receive and its pieces,
// then a root if they have one, and a communicator.

// The caller's one piece, in the buffer at this position or else in its place among all `pieces`.
static uint64_t own_bytes(const struct mpi_visit *visit, int position, struct pieces pieces,
                          const struct mpi_shape *shape)
{
    return is_in_place(visit, position) ? piece_bytes(visit, pieces, shape->rank)
                                        : mpi_buffer_bytes(visit, position + 1);
}

static void gather(const struct mpi_visit *visit, struct pieces in, struct mpi_traffic *traffic)
{
    struct role role = role_in(visit, in.types + 1);
    if (role.is_member)
        traffic->out_bytes = own_bytes(visit, 0, in, role.shape);
    if (role.is_root)
        traffic->in_bytes = total_bytes(visit, in, everyone(role.shape));
}

static void scatter(const struct mpi_visit *visit, struct pieces out, struct mpi_traffic *traffic)
{
    struct role role = role_in(visit, out.types + 4);
    if (role.is_root)
        traffic->out_bytes = total_bytes(visit, out, everyone(role.shape));
    if (role.is_member)
        traffic->in_bytes = own_bytes(visit, out.types + 1, out, role.shape);
}

static const struct mpi_shape *shape_after(const struct mpi_visit *visit, struct pieces in)
{
    return mpi_shape_of(visit->arguments[in.types + 1]);
}

static void allgather(const struct mpi_visit *visit, struct pieces in, struct mpi_traffic *traffic)
{
    const struct mpi_shape *shape = shape_after(visit, in);
    traffic->out_bytes = own_bytes(visit, 0, in, shape);
    traffic->in_bytes = total_bytes(visit, in, everyone(shape));
}

static void alltoall(const struct mpi_visit *visit, struct pieces out, struct pieces in,
                     struct mpi_traffic *traffic)
{
    struct mpi_partners all = everyone(shape_after(visit, in));
    traffic->in_bytes = total_bytes(visit, in, all);
    traffic->out_bytes = is_in_place(visit, 0) ? traffic->in_bytes : total_bytes(visit, out, all);
}

static void neighbor_allgather(const struct mpi_visit *visit, struct pieces in,
                               struct mpi_traffic *traffic)
{
    const struct mpi_shape *shape = shape_after(visit, in);
    traffic->out_bytes = present_count(shape->destinations) ? mpi_buffer_bytes(visit, 1) : 0;
    traffic->in_bytes = total_bytes(visit, in, shape->sources);
}

static void neighbor_alltoall(const struct mpi_visit *visit, struct pieces out, struct pieces in,
                              struct mpi_traffic *traffic)
{
    const struct mpi_shape *shape = shape_after(visit, in);
    traffic->out_bytes = total_bytes(visit, out, shape->destinations);
    traffic->in_bytes = total_bytes(visit, in, shape->sources);
}

#define RULE(name, pattern, ...)                                                 \
    void rule_##name(const struct mpi_visit *visit, struct mpi_traffic *traffic) \
    {                                                                            \
        pattern(visit, __VA_ARGS__, traffic);                                    \
    }

RULE(gather, gather, gathered)
RULE(gatherv, gather, gathered_v)
RULE(scatter, scatter, scattered)
RULE(scatterv, scatter, scattered_v)
RULE(allgather, allgather, gathered)
RULE(allgatherv, allgather, gathered_v)
RULE(alltoall, alltoall, scattered, gathered)
RULE(alltoallv, alltoall, scattered_v, exchanged_v)
RULE(alltoallw, alltoall, scattered_w, exchanged_w)
RULE(neighbor_allgather, neighbor_allgather, gathered)
RULE(neighbor_allgatherv, neighbor_allgather, gathered_v)
RULE(neighbor_alltoall, neighbor_alltoall, scattered, gathered)
RULE(neighbor_alltoallv, neighbor_alltoall, scattered_v, exchanged_v)
RULE(neighbor_alltoallw, neighbor_alltoall, scattered_w, exchanged_w)
