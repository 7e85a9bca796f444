// An error handler jumps out of MPI_Waitall, and a child is forked while a receive is pending.
#include "mpi_ledger.h"

#include <setjmp.h>
#include <sys/wait.h>
#include <unistd.h>

static jmp_buf before_call;
static int outbox[4], inbox[4];

static void jump_out(MPI_Comm *comm, int *code, ...)
{
    (void)comm, (void)code;
    longjmp(before_call, 1);
}

static void post_and_send(int room, int count, MPI_Request *request)
{
    DO(count <= room ? 4L * count : 0, 0, MPI_Irecv, inbox, room, MPI_INT, 0, 0, MPI_COMM_WORLD,
       request);
    DO(0, 4L * count, MPI_Send, outbox, count, MPI_INT, 0, 0, MPI_COMM_WORLD);
    ledger_pair(0, 0, 4L * count);
}

static void jump(void)
{
    static MPI_Request request;
    post_and_send(1, 2, &request);
    if (!setjmp(before_call)) {
        DO(0, 0, MPI_Waitall, 1, &request, MPI_STATUSES_IGNORE);
        CHECK(!"the message was too long, yet there was no error");
    }
    post_and_send(4, 3, &request);
    DO(0, 0, MPI_Waitall, 1, &request, MPI_STATUSES_IGNORE);
}

// The child's copy of the request must not add to its parent's bytes.
static void fork_with_request(void)
{
    MPI_Request request;
    post_and_send(4, 4, &request);
    fflush(ledger);
    pid_t child = fork();
    WAIT(&request);
    if (child == 0) {
        fflush(ledger);
        _exit(0);
    }
    int status;
    CHECK(waitpid(child, &status, 0) == child && status == 0);
}

int main(void)
{
    ledger_start();
    MPI_Errhandler handler;
    MPI_Comm_create_errhandler(jump_out, &handler);
    MPI_Comm_set_errhandler(MPI_COMM_WORLD, handler);
    for (int i = 0; i < 3; i++)
        jump();
    fork_with_request();
    return ledger_finish();
}
