// Sends messages that only a trace which knows its communicators can match: all have one tag, and
// are received in another order than they were sent. No two have the same size. For three ranks.
//
// With the argument `pause`, recording is paused while messages are on their way. With `escape`,
// it does what a trace cannot follow.
#include "mpi_ledger.h"

#include <assay.h>

enum { TAG = 5, MOST = 64, ROOM = 4096 };

static char out[ROOM], in[MOST][ROOM];
static int message_count;

static int world_rank_of(MPI_Comm comm, int peer)
{
    MPI_Group group, world;
    int is_inter, world_rank;
    MPI_Comm_test_inter(comm, &is_inter);
    (is_inter ? MPI_Comm_remote_group : MPI_Comm_group)(comm, &group);
    MPI_Comm_group(MPI_COMM_WORLD, &world);
    MPI_Group_translate_ranks(group, 1, &peer, world, &world_rank);
    MPI_Group_free(&group);
    MPI_Group_free(&world);
    return world_rank;
}

static int book(int receiver)
{
    int bytes = ++message_count * size + rank;
    ledger_pair(rank, receiver, bytes);
    return bytes;
}

static int count_peers(MPI_Comm comm)
{
    int is_inter = 0, count = 0;
    if (comm == MPI_COMM_NULL)
        return 0;
    MPI_Comm_test_inter(comm, &is_inter);
    (is_inter ? MPI_Comm_remote_size : MPI_Comm_size)(comm, &count);
    return count;
}

static void cross(const MPI_Comm *comms, int count)
{
    MPI_Request requests[2 * MOST];
    int sends = 0, receives = 0;
    for (int i = 0; i < count; i++)
        for (int peer = 0; peer < count_peers(comms[i]); peer++)
            MPI_Isend(out, book(world_rank_of(comms[i], peer)), MPI_BYTE, peer, TAG, comms[i],
                      &requests[sends++]);
    for (int i = count; i--;)
        for (int peer = 0; peer < count_peers(comms[i]); peer++, receives++)
            MPI_Irecv(in[receives], ROOM, MPI_BYTE, MPI_ANY_SOURCE, MPI_ANY_TAG, comms[i],
                      &requests[sends + receives]);
    MPI_Waitall(sends + receives, requests, MPI_STATUSES_IGNORE);
}

static int make_communicators(MPI_Comm *comms)
{
    MPI_Comm world = MPI_COMM_WORLD, *made = comms;
    MPI_Request request;
    MPI_Group group;
    MPI_Comm_group(world, &group);
    MPI_Comm_dup(world, made++);
    MPI_Comm_idup(world, made++, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    MPI_Comm_split(world, 0, -rank, made++);
    MPI_Comm_split(world, rank ? 0 : MPI_UNDEFINED, 0, made++);
    MPI_Comm_create(world, group, made++);
    MPI_Comm_create_group(world, group, TAG, made++);
    MPI_Comm_create_group(world, group, TAG, made++);
    MPI_Cart_create(world, 2, (int[]){1, size}, (int[]){0, 0}, 0, made++);
    MPI_Cart_sub(made[-1], (int[]){1, 0}, made), made++;
    MPI_Comm_dup(MPI_COMM_SELF, made++);
    MPI_Comm *half = made++;
    MPI_Comm_split(world, rank % 2, 0, half);
    MPI_Intercomm_create(*half, 0, world, !(rank % 2), TAG, made++);
    MPI_Intercomm_create(*half, 0, world, !(rank % 2), TAG, made++);
    MPI_Comm_dup(made[-1], made), made++;
    MPI_Bcast(out, 1, MPI_BYTE, rank == 2 ? MPI_ROOT : rank ? 1 : MPI_PROC_NULL, made[-1]);
    MPI_Intercomm_merge(made[-1], rank % 2, made), made++;
    MPI_Group_free(&group);
    return made - comms;
}

static void cross_communicators(void)
{
    MPI_Comm comms[MOST] = {MPI_COMM_WORLD, MPI_COMM_SELF};
    int count = 2 + make_communicators(comms + 2);
    cross(comms, count);
    MPI_Barrier(MPI_COMM_WORLD); // Or a wildcard could take a message of the next round.
    for (int i = 2; i < count; i++)
        if (comms[i] != MPI_COMM_NULL)
            MPI_Comm_free(&comms[i]);
}

static void send_on(MPI_Request *request)
{
    MPI_Isend(out, book(next), MPI_BYTE, next, TAG, MPI_COMM_WORLD, request);
}

static void post(int n, MPI_Request *request)
{
    MPI_Irecv(in[n], ROOM, MPI_BYTE, previous, TAG, MPI_COMM_WORLD, request);
}

// Of four messages, the first is taken by a probe and received last, and the rest end backwards.
static void cross_receives(void)
{
    MPI_Request sends[4], receives[3];
    MPI_Message message;
    MPI_Irecv(in[0], ROOM, MPI_BYTE, previous, TAG + 1, MPI_COMM_WORLD, &receives[0]);
    MPI_Cancel(&receives[0]);
    MPI_Wait(&receives[0], MPI_STATUS_IGNORE);
    for (int i = 0; i < 4; i++)
        send_on(&sends[i]);
    MPI_Mprobe(previous, MPI_ANY_TAG, MPI_COMM_WORLD, &message, MPI_STATUS_IGNORE);
    for (int i = 0; i < 3; i++)
        post(i, &receives[i]);
    for (int is_done = 0; !is_done;)
        MPI_Request_get_status(receives[2], &is_done, &(MPI_Status){0});
    for (int i = 3; i--;)
        MPI_Wait(&receives[i], MPI_STATUS_IGNORE);
    MPI_Mrecv(in[3], ROOM, MPI_BYTE, &message, MPI_STATUS_IGNORE);
    MPI_Waitall(4, sends, MPI_STATUSES_IGNORE);
}

// Each of a message's three moments lies before, within or after a pause, in every way.
static void cross_pause(int send_at, int post_at, int wait_at)
{
    MPI_Request send, receive;
    for (int now = 0; now < 3; now++) {
        if (now == send_at)
            send_on(&send);
        if (now == post_at)
            post(0, &receive);
        if (now == wait_at)
            MPI_Waitall(2, (MPI_Request[]){send, receive}, MPI_STATUSES_IGNORE);
        if (now == 0)
            assay_stop();
        if (now == 1)
            assay_start();
    }
    cross(&(MPI_Comm){MPI_COMM_WORLD}, 1);
    MPI_Barrier(MPI_COMM_WORLD);
}

static int copy_world(MPI_Comm comm, int key, void *value, void *copy)
{
    (void)comm, (void)key, (void)value;
    return MPI_Comm_dup(MPI_COMM_WORLD, copy);
}

// One communicator is made in a callback, and a pause has more tags than can be counted.
static void escape_notice(void)
{
    MPI_Comm comms[2], bearer;
    int key;
    MPI_Comm_dup(MPI_COMM_WORLD, &comms[0]);
    MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, copy_world, &key, &comms[1]);
    MPI_Comm_dup(MPI_COMM_WORLD, &bearer);
    MPI_Comm_set_attr(bearer, key, NULL);
    MPI_Comm_free(&bearer);
    cross(comms, 2);
    assay_stop();
    for (int tag = 0; tag < 20000; tag++)
        MPI_Sendrecv(out, 1, MPI_BYTE, 0, tag, in, 1, MPI_BYTE, 0, tag, MPI_COMM_SELF,
                     MPI_STATUS_IGNORE);
    assay_start();
}

int main(int count, char **arguments)
{
    ledger_start();
    if (count > 1 && arguments[1][0] == 'p') {
        for (int wait_at = 0; wait_at < 3; wait_at++)
            for (int n = 0; n < (wait_at + 1) * (wait_at + 1); n++)
                cross_pause(n / (wait_at + 1), n % (wait_at + 1), wait_at);
    } else if (count > 1) {
        escape_notice();
    } else {
        cross_communicators();
        cross_communicators(); // The handles are used again.
        cross_receives();
    }
    return ledger_finish();
}
