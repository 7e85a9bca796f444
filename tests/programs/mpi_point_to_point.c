// Every way to send, receive and complete, on a ring of three ranks. Receives offer more room than
// is sent.
#include "mpi_ledger.h"

#define WORLD MPI_COMM_WORLD
// Sends this many ints to the next rank.
#define SEND(name, count, ...)              \
    (ledger_pair(rank, next, 4L * (count)), \
     DO_C(0, 4L * (count), name, outbox, count, MPI_INT, next, 0, WORLD, ##__VA_ARGS__))
#define POST(count, request)                                                            \
    DO_C(4L * (count), 0, MPI_Irecv, inbox[(count) % 4], ROOM, MPI_INT, MPI_ANY_SOURCE, \
         MPI_ANY_TAG, WORLD, request)

enum { ROOM = 64, MANY = 3000 };
static int outbox[ROOM], inbox[4][ROOM];

static void send_modes(void)
{
    MPI_Request requests[12];
    static int boxes[8][ROOM];
    for (int i = 0; i < 8; i++)
        DO_C(4L * (i + 1), 0, MPI_Irecv, boxes[i], ROOM, MPI_INT, previous, 0, WORLD, &requests[i]);
    DO(0, 0, MPI_Barrier, WORLD);
    SEND(MPI_Send, 1);
    SEND(MPI_Bsend, 2);
    SEND(MPI_Ssend, 3);
    SEND(MPI_Rsend, 4);
    SEND(MPI_Isend, 5, &requests[8]);
    SEND(MPI_Ibsend, 6, &requests[9]);
    SEND(MPI_Issend, 7, &requests[10]);
    SEND(MPI_Irsend, 8, &requests[11]);
    DO(0, 0, MPI_Waitall, 12, requests, MPI_STATUSES_IGNORE);
}

static void probes(void)
{
    MPI_Status status;
    MPI_Message message;
    MPI_Request request;
    int flag = 0, count;
    for (int i = 1; i <= 3; i++)
        SEND(MPI_Bsend, i);
    DO(0, 0, MPI_Probe, previous, 0, WORLD, MPI_STATUS_IGNORE);
    DO(0, 0, MPI_Iprobe, previous, 0, WORLD, &flag, &status);
    DO_C(4, 0, MPI_Recv, inbox, ROOM, MPI_INT, previous, 0, WORLD, &status);
    MPI_Get_count(&status, MPI_INT, &count);
    CHECK(count == 1 && status.MPI_SOURCE == previous);
    DO(0, 0, MPI_Mprobe, previous, 0, WORLD, &message, MPI_STATUS_IGNORE);
    DO_C(8, 0, MPI_Mrecv, inbox, ROOM, MPI_INT, &message, MPI_STATUS_IGNORE);
    for (flag = 0; !flag;)
        DO(0, 0, MPI_Improbe, previous, 0, WORLD, &flag, &message, MPI_STATUS_IGNORE);
    DO_C(12, 0, MPI_Imrecv, inbox, ROOM, MPI_INT, &message, &request);
    WAIT(&request);
}

static void exchanges(void)
{
    ledger_pair(rank, next, 4L * (rank + 1));
    DO_C(4L * (previous + 1), 4L * (rank + 1), MPI_Sendrecv, outbox, rank + 1, MPI_INT, next, 0,
         inbox, ROOM, MPI_INT, previous, 0, WORLD, MPI_STATUS_IGNORE);
    ledger_pair(rank, next, 20);
    DO_C(20, 20, MPI_Sendrecv_replace, inbox, 5, MPI_INT, next, 0, previous, 0, WORLD,
         MPI_STATUS_IGNORE);
#if MPI_VERSION >= 4
    MPI_Request request;
    ledger_pair(rank, next, 24);
    DO_C(24, 24, MPI_Isendrecv, outbox, 6, MPI_INT, next, 0, inbox, 6, MPI_INT, previous, 0, WORLD,
         &request);
    WAIT(&request);
    ledger_pair(rank, next, 28);
    DO_C(28, 28, MPI_Isendrecv_replace, inbox, 7, MPI_INT, next, 0, previous, 0, WORLD, &request);
    WAIT(&request);
#endif
}

// Two receives, behind a null request, whose messages are on their way.
static void post_two(MPI_Request requests[3])
{
    requests[0] = MPI_REQUEST_NULL;
    POST(1, &requests[1]);
    POST(10, &requests[2]);
    int flag;
    DO(0, 0, MPI_Testall, 3, requests, &flag, MPI_STATUSES_IGNORE);
    CHECK(!flag);
    DO(0, 0, MPI_Barrier, WORLD);
    SEND(MPI_Send, 1);
    SEND(MPI_Send, 10);
}

static void completions(void)
{
    MPI_Request requests[3];
    MPI_Status statuses[3];
    int flag, index, count, indices[3];
    post_two(requests);
    for (int i = 0; i < 3; i++)
        for (flag = 0; !flag;)
            DO(0, 0, MPI_Test, &requests[i], &flag, MPI_STATUS_IGNORE);
    post_two(requests);
    for (index = 0; index != MPI_UNDEFINED;)
        DO(0, 0, MPI_Waitany, 3, requests, &index, MPI_STATUS_IGNORE);
    post_two(requests);
    for (flag = 0; !flag || index != MPI_UNDEFINED;)
        DO(0, 0, MPI_Testany, 3, requests, &index, &flag, statuses);
    post_two(requests);
    for (count = 0; count != MPI_UNDEFINED;)
        DO(0, 0, MPI_Waitsome, 3, requests, &count, indices, MPI_STATUSES_IGNORE);
    post_two(requests);
    for (count = 0; count != MPI_UNDEFINED;)
        DO(0, 0, MPI_Testsome, 3, requests, &count, indices, statuses);
    post_two(requests);
    for (flag = 0; !flag;)
        DO(0, 0, MPI_Testall, 3, requests, &flag, statuses);
    post_two(requests);
    for (flag = 0; !flag;)
        DO(0, 0, MPI_Request_get_status, requests[2], &flag, statuses);
    DO(0, 0, MPI_Request_free, &requests[2]);
    WAIT(&requests[1]);
}

static void many_requests(void)
{
    static MPI_Request requests[2 * MANY];
    static int boxes[MANY][3];
    for (int i = 0; i < MANY; i++) {
        DO_C(4L * (i % 3), 0, MPI_Irecv, boxes[i], 3, MPI_INT, previous, 0, WORLD, &requests[i]);
        SEND(MPI_Isend, i % 3, &requests[MANY + i]);
    }
    DO(0, 0, MPI_Waitall, 2 * MANY, requests, MPI_STATUSES_IGNORE);
}

static void nothing_arrives(void)
{
    MPI_Request request;
    DO_C(0, 0, MPI_Send, outbox, 9, MPI_INT, MPI_PROC_NULL, 0, WORLD);
    DO_C(0, 0, MPI_Recv, inbox, 9, MPI_INT, MPI_PROC_NULL, 0, WORLD, MPI_STATUS_IGNORE);
    DO_C(0, 0, MPI_Irecv, inbox, 9, MPI_INT, MPI_PROC_NULL, 0, WORLD, &request);
    WAIT(&request);
    DO_C(0, 0, MPI_Irecv, inbox, 9, MPI_INT, previous, 77, WORLD, &request);
    DO(0, 0, MPI_Cancel, &request);
    WAIT(&request);
}

static void freed_datatype(void)
{
    MPI_Datatype strided;
    MPI_Request request;
    MPI_Type_vector(3, 2, 4, MPI_INT, &strided);
    MPI_Type_commit(&strided);
    DO_C(24, 0, MPI_Irecv, inbox, 2, strided, previous, 0, WORLD, &request);
    ledger_pair(rank, next, 24);
    DO_C(0, 24, MPI_Send, outbox, 1, strided, next, 0, WORLD);
    MPI_Type_free(&strided);
    WAIT(&request);
}

static void persistent(void)
{
    MPI_Request requests[4];
    DO_C(0, 0, MPI_Recv_init, inbox[0], ROOM, MPI_INT, previous, 1, WORLD, &requests[0]);
    DO_C(0, 0, MPI_Send_init, outbox, 3, MPI_INT, next, 1, WORLD, &requests[1]);
    DO_C(0, 0, MPI_Recv_init, inbox[1], ROOM, MPI_INT, previous, 2, WORLD, &requests[2]);
    DO_C(0, 0, MPI_Bsend_init, outbox, 5, MPI_INT, next, 2, WORLD, &requests[3]);
    for (int round = 0; round < 3; round++) {
        DO(12, 0, MPI_Start, &requests[0]);
        DO(20, 32, MPI_Startall, 3, &requests[1]);
        ledger_pair(rank, next, 12);
        ledger_pair(rank, next, 20);
        DO(0, 0, MPI_Waitall, 4, requests, MPI_STATUSES_IGNORE);
        WAIT(&requests[0]); // Inactive by now.
    }
    for (int i = 0; i < 4; i++)
        DO(0, 0, MPI_Request_free, &requests[i]);
}

// Each send is started again while the one before is still in the attached buffer.
static void restarted_in_flight(void)
{
    static char large[100000];
    MPI_Request request;
    DO_C(0, 0, MPI_Bsend_init, large, sizeof large, MPI_CHAR, next, 3, WORLD, &request);
    for (int i = 0; i < 3; i++) {
        DO(0, sizeof large, MPI_Start, &request);
        ledger_pair(rank, next, sizeof large);
        WAIT(&request);
    }
    DO(0, 0, MPI_Request_free, &request);
    for (int i = 0; i < 3; i++)
        DO_C(sizeof large, 0, MPI_Recv, large, sizeof large, MPI_CHAR, previous, 3, WORLD,
             MPI_STATUS_IGNORE);
}

static void partitioned(void)
{
#if MPI_VERSION >= 4
    MPI_Request requests[2];
    DO(0, 0, MPI_Precv_init, inbox, 2, 6, MPI_INT, previous, 0, WORLD, MPI_INFO_NULL, &requests[0]);
    DO(0, 0, MPI_Psend_init, outbox, 4, 3, MPI_INT, next, 0, WORLD, MPI_INFO_NULL, &requests[1]);
    DO(48, 48, MPI_Startall, 2, requests);
    ledger_pair(rank, next, 48);
    DO(0, 0, MPI_Pready, 0, requests[1]);
    DO(0, 0, MPI_Pready_range, 1, 2, requests[1]);
    DO(0, 0, MPI_Pready_list, 1, (int[]){3}, requests[1]);
    DO(0, 0, MPI_Waitall, 2, requests, MPI_STATUSES_IGNORE);
    for (int i = 0; i < 2; i++)
        DO(0, 0, MPI_Request_free, &requests[i]);
#endif
}

// The first receive is whole, though the call that completes it fails for the second's sake.
static void truncated(void)
{
    MPI_Request requests[2];
    MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_RETURN);
    POST(2, &requests[0]);
    DO_C(0, 0, MPI_Irecv, inbox, 1, MPI_INT, previous, 0, WORLD, &requests[1]);
    SEND(MPI_Send, 2);
    SEND(MPI_Send, 3);
    BOOK(0, 0, MPI_Waitall);
    CHECK(MPI_Waitall(2, requests, MPI_STATUSES_IGNORE) != MPI_SUCCESS);
    BOOK(0, 0, MPI_Send);
    CHECK(MPI_Send(outbox, 1, MPI_INT, size, 0, WORLD) != MPI_SUCCESS);
}

int main(void)
{
    static char buffer[1 << 20];
    void (*const parts[])(void) = {send_modes,     probes,        exchanges,
                                   completions,    many_requests, nothing_arrives,
                                   freed_datatype, persistent,    restarted_in_flight,
                                   partitioned,    truncated};
    ledger_start();
    MPI_Buffer_attach(buffer, sizeof buffer);
    for (size_t i = 0; i < sizeof parts / sizeof *parts; i++)
        parts[i]();
    void *detached;
    count_type bytes;
    DO_C(0, 0, MPI_Buffer_detach, &detached, &bytes);
    return ledger_finish();
}
