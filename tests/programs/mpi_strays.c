// What could put a trace's messages out of step. For two ranks.
#include <assay.h>
#include <mpi.h>
#include <pthread.h>
#include <semaphore.h>
#include <string.h>
#include <unistd.h>

static int rank, value;
static sem_t go;

static void pass(int count)
{
    for (int i = 0; i < count; i++)
        if (rank)
            MPI_Send(&value, 1, MPI_INT, 0, 0, MPI_COMM_WORLD);
        else
            MPI_Recv(&value, 1, MPI_INT, 1, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    MPI_Barrier(MPI_COMM_WORLD);
}

static void *sleep_until_told(void *unused)
{
    while (sem_wait(&go) != 0)
        continue;
    return unused;
}

// A thread blocks in one pause, and is the sender's first to make a call after the next.
static void sleep_through_pauses(void)
{
    pthread_t helper = 0;
    sem_init(&go, 0, 0);
    assay_stop();
    if (rank)
        pthread_create(&helper, NULL, sleep_until_told, NULL);
    usleep(30000);
    assay_start();
    pass(20);
    assay_stop();
    pass(20);
    assay_start();
    sem_post(&go);
    for (double until = MPI_Wtime() + 0.05; MPI_Wtime() < until;)
        continue;
    if (rank)
        pthread_join(helper, NULL);
}

static void free_a_wildcard(void)
{
    static int unknown;
    MPI_Request request;
    if (!rank) {
        MPI_Irecv(&unknown, 1, MPI_INT, MPI_ANY_SOURCE, 0, MPI_COMM_WORLD, &request);
        MPI_Request_free(&request);
    }
    MPI_Barrier(MPI_COMM_WORLD);
    pass(1 + rank);
}

int main(int count, char **arguments)
{
    MPI_Init_thread(&count, &arguments, MPI_THREAD_FUNNELED, &value);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    if (strcmp(arguments[1], "helper") == 0)
        sleep_through_pauses();
    else
        free_a_wildcard();
    return MPI_Finalize();
}
