// Ranks that come late on purpose. Each prints when it entered and left every call under test, as
// lines of "function rank enter leave" on the machine's one clock. Build it with -O0.
// usage: mpi_waits meetings (4 ranks) | polling | pipeline | exchange (2 ranks)
#include "timing.h"

#include <mpi.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#define WORLD MPI_COMM_WORLD
#define LATE_S 0.03

#define TIMED(statement)                                                         \
    do {                                                                         \
        double enter = wall_seconds();                                           \
        statement;                                                               \
        stamps[stamp_count++] = (struct stamp){__func__, enter, wall_seconds()}; \
    } while (0)

// A collective to which the rank `slow` comes late, and its non-blocking twin.
#define COLLECTIVE(name, slow, blocking, starting, ...)                                \
    static void name(void)                                                             \
    {                                                                                  \
        slow_step(rank == (slow));                                                     \
        TIMED(blocking(__VA_ARGS__));                                                  \
    }                                                                                  \
    static void i##name(void)                                                          \
    {                                                                                  \
        MPI_Request request;                                                           \
        slow_step(rank == (slow));                                                     \
        TIMED(starting(__VA_ARGS__, &request); MPI_Wait(&request, MPI_STATUS_IGNORE)); \
    }

enum { RANKS = 4, ROUNDS = 2, STEPS = 10, MOST_STAMPS = 100, LARGE_BYTES = 32 << 20 };

static struct stamp {
    const char *function;
    double enter, leave;
} stamps[MOST_STAMPS];
static int stamp_count, rank, in[RANKS], out[RANKS];
static char large[2][LARGE_BYTES];

// It sleeps, since the machine may have fewer cores than there are ranks.
static void slow_step(double share)
{
    if (share > 0)
        sleep_for(share * LATE_S);
}

// NOLINTBEGIN(clang-analyzer-optin.mpi.MPI-Checker): it knows few of the non-blocking calls.
COLLECTIVE(barrier, 3, MPI_Barrier, MPI_Ibarrier, WORLD)
COLLECTIVE(allreduce, 2, MPI_Allreduce, MPI_Iallreduce, in, out, 1, MPI_INT, MPI_SUM, WORLD)
COLLECTIVE(alltoall, 1, MPI_Alltoall, MPI_Ialltoall, in, 1, MPI_INT, out, 1, MPI_INT, WORLD)
COLLECTIVE(allgather, 0, MPI_Allgather, MPI_Iallgather, in, 1, MPI_INT, out, 1, MPI_INT, WORLD)
COLLECTIVE(bcast, 2, MPI_Bcast, MPI_Ibcast, in, 1, MPI_INT, 2, WORLD)
COLLECTIVE(scatter, 3, MPI_Scatter, MPI_Iscatter, in, 1, MPI_INT, out, 1, MPI_INT, 3, WORLD)
COLLECTIVE(reduce, 2, MPI_Reduce, MPI_Ireduce, in, out, 1, MPI_INT, MPI_SUM, 1, WORLD)
COLLECTIVE(gather, 3, MPI_Gather, MPI_Igather, in, 1, MPI_INT, out, 1, MPI_INT, 1, WORLD)
COLLECTIVE(scan, 1, MPI_Scan, MPI_Iscan, in, out, 1, MPI_INT, MPI_SUM, WORLD)

static void chain(void)
{
    slow_step(rank == 0 ? 2 : 0);
    if (rank > 0)
        TIMED(MPI_Recv(out, 1, MPI_INT, rank - 1, 0, WORLD, MPI_STATUS_IGNORE));
    if (rank == 0)
        TIMED(MPI_Send(in, 1, MPI_INT, 1, 0, WORLD));
    else if (rank < RANKS - 1)
        MPI_Send(in, 1, MPI_INT, rank + 1, 0, WORLD);
}

// The latest message is neither the first nor the last of the requests.
static void waitall(void)
{
    MPI_Request requests[RANKS - 1];
    MPI_Status statuses[RANKS - 1];
    slow_step(rank == 2 ? 2 : rank > 0);
    if (rank > 0) {
        TIMED(MPI_Send(in, 1, MPI_INT, 0, 0, WORLD));
        return;
    }
    for (int n = 0; n < RANKS - 1; n++)
        MPI_Irecv(&out[n], 1, MPI_INT, n + 1, 0, WORLD, &requests[n]);
    TIMED(MPI_Waitall(RANKS - 1, requests, statuses));
}

static void polling(void)
{
    MPI_Request request;
    int is_done = 0;
    slow_step(rank == 1 ? 5 : 0);
    if (rank == 1) {
        TIMED(MPI_Send(in, 1, MPI_INT, 0, 0, WORLD));
        return;
    }
    MPI_Irecv(out, 1, MPI_INT, 1, 0, WORLD, &request);
    TIMED(while (!is_done) MPI_Test(&request, &is_done, MPI_STATUS_IGNORE));
}
// NOLINTEND(clang-analyzer-optin.mpi.MPI-Checker)

static void meetings(void)
{
    void (*const phases[])(void) = {barrier,   ibarrier,  allreduce,  iallreduce, alltoall,
                                    ialltoall, allgather, iallgather, bcast,      ibcast,
                                    scatter,   iscatter,  reduce,     ireduce,    gather,
                                    igather,   scan,      iscan,      chain,      waitall};
    for (size_t n = 0; n < ROUNDS * sizeof phases / sizeof *phases; n++) {
        MPI_Barrier(WORLD);
        phases[n / ROUNDS]();
    }
}

// The ranks work equally long, but never at the same time.
static void pipeline(void)
{
    for (int step = 0; step < STEPS; step++) {
        if (step % 2 == rank) {
            slow_step(1);
            TIMED(MPI_Send(in, 1, MPI_INT, 1 - rank, 0, WORLD));
        } else {
            TIMED(MPI_Recv(out, 1, MPI_INT, 1 - rank, 0, WORLD, MPI_STATUS_IGNORE));
        }
    }
}

// They work at the same time, and then copying holds them up.
static void exchange(void)
{
    for (int step = 0; step < STEPS; step++) {
        slow_step(0.2);
        TIMED(MPI_Sendrecv(large[0], LARGE_BYTES, MPI_BYTE, 1 - rank, 0, large[1], LARGE_BYTES,
                           MPI_BYTE, 1 - rank, 0, WORLD, MPI_STATUS_IGNORE));
    }
}

int main(int argc, char **argv)
{
    require(argc == 2);
    void (*run)(void) = !strcmp(argv[1], "polling")    ? polling
                        : !strcmp(argv[1], "pipeline") ? pipeline
                        : !strcmp(argv[1], "exchange") ? exchange
                                                       : meetings;
    MPI_Init(&argc, &argv);
    TIMED(MPI_Comm_rank(WORLD, &rank); run());
    MPI_Finalize();
    for (const struct stamp *stamp = stamps; stamp < stamps + stamp_count; stamp++)
        dprintf(STDOUT_FILENO, "%s %d %.6f %.6f\n", stamp->function, rank, stamp->enter,
                stamp->leave);
    return 0;
}
