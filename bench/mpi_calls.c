// Times MPI calls that return at once, on one rank, from as deep in the stack as a real code's.
// Prints each pattern's mean time per MPI call, in nanoseconds.
#include <mpi.h>
#include <stdio.h>

enum { DEPTH = 20, WARM_UP = 1000, REPEATS = 200000 };

static double sent, received;

static void reduce(void)
{
    MPI_Allreduce(&sent, &received, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
}

static void probe(void)
{
    int found;
    MPI_Iprobe(0, 0, MPI_COMM_WORLD, &found, MPI_STATUS_IGNORE);
}

// Open MPI buffers a message this small, so the send returns before its receive is posted.
static void send_then_receive(void)
{
    MPI_Send(&sent, 1, MPI_DOUBLE, 0, 0, MPI_COMM_WORLD);
    MPI_Recv(&received, 1, MPI_DOUBLE, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
}

static void exchange(void)
{
    MPI_Request requests[2];
    MPI_Isend(&sent, 1, MPI_DOUBLE, 0, 0, MPI_COMM_WORLD, &requests[0]);
    MPI_Irecv(&received, 1, MPI_DOUBLE, 0, 0, MPI_COMM_WORLD, &requests[1]);
    MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
}

static __attribute__((noinline)) double seconds_at_depth(void (*pattern)(void), int depth)
{
    if (depth > 0) {
        // Volatile, so that the compiler cannot turn the recursion into a loop.
        volatile double seconds = seconds_at_depth(pattern, depth - 1);
        return seconds;
    }
    double start = 0;
    for (int i = -WARM_UP; i < REPEATS; i++) {
        if (i == 0)
            start = MPI_Wtime();
        pattern();
    }
    return MPI_Wtime() - start;
}

static void measure(const char *name, void (*pattern)(void), int calls)
{
    printf("%s %.2f\n", name, seconds_at_depth(pattern, DEPTH) * 1e9 / REPEATS / calls);
}

int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    measure("Allreduce", reduce, 1);
    measure("Iprobe", probe, 1);
    measure("Send+Recv", send_then_receive, 2);
    measure("Isend+Irecv+Waitall", exchange, 3);
    MPI_Finalize();
    return 0;
}
