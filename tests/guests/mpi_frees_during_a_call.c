// Relies on a datatype and a communicator lasting until a call that uses them returns, though another thread frees them.
// build: $MPICC -O2 -g -Wall -Wextra -pthread "$SRC" -o "$OUT"
// run: $MPIRUN -n 1 "$OUT"
#include <mpi.h>
#include <pthread.h>

#include "guest.h"

static MPI_Datatype type;
static MPI_Comm comm;
static int sent[100] = {7}, received[100];

static void *send(void *arg)
{
    MPI_Ssend(sent, 1, type, 0, 0, comm);
    return arg;
}

int main(void)
{
    int provided;
    MPI_Init_thread(NULL, NULL, MPI_THREAD_MULTIPLE, &provided);
    for (int round = 0; round < 10; round++) {
        pthread_t thread;
        MPI_Message message;
        MPI_Type_contiguous(100, MPI_INT, &type);
        MPI_Type_commit(&type);
        MPI_Comm_dup(MPI_COMM_WORLD, &comm);
        check(!pthread_create(&thread, NULL, send, NULL), "pthread_create failed");
        MPI_Mprobe(0, 0, comm, &message, MPI_STATUS_IGNORE);
        MPI_Type_free(&(MPI_Datatype){type});
        MPI_Comm_free(&(MPI_Comm){comm});
        MPI_Mrecv(received, 100, MPI_INT, &message, MPI_STATUS_IGNORE);
        pthread_join(thread, NULL);
        check(received[0] == 7, "the message was lost");
        burn(20);
    }
    MPI_Finalize();
    puts("ok");
}
