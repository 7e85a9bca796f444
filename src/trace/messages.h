// Matches point-to-point messages. MPI lets no message overtake another with the same sender,
// receiver, communicator and tag, so in such a channel the Nth send belongs to the Nth post.
// Either may be seen first, and so may the end of the receive, if the clocks are off.
#pragma once

#include "base/pair_map.h"
#include "base/recycler.h"
#include "trace/leftovers.h"

enum { SENDER, RECEIVER, SIDE_COUNT };
enum { SHORTEST_ABSENCE_NS = 20000 };

// The last long while that a thread spent outside MPI.
struct absence {
    int64_t from_ns;
    struct arrival end;
    int64_t left_mpi_ns; // Where the next would begin.
};

struct messages {
    const struct trace *trace;
    struct leftovers *leftovers;
    const struct order_watcher *watcher; // Or NULL.
    uint64_t matched_count;
    RECYCLER(struct message) all;
    RECYCLER(struct channel) channels;
    struct pair_map channel_of;
    struct pair_map requests; // (process, request) → a message and one of its sides.
    struct message_thread {
        uint32_t blocking[SIDE_COUNT]; // The messages of the open call that have no request.
        uint64_t sent_count;
        struct absence absence;
        struct arrival stuck; // At a call that waited for many requests and never ended; or zeros.
    } * threads;
};

void messages_init(struct messages *messages, const struct trace *trace,
                   struct leftovers *leftovers);
void messages_deinit(struct messages *messages);

// For each MPI call, as it is entered.
static inline void messages_enter_mpi(struct messages *messages, struct arrival arrival,
                                      int64_t leave_ns)
{
    struct absence *absence = &messages->threads[arrival.thread].absence;
    if (arrival.at_ns - absence->left_mpi_ns >= SHORTEST_ABSENCE_NS)
        *absence = (struct absence){absence->left_mpi_ns, .end = arrival};
    absence->left_mpi_ns = leave_ns;
}

// For a part that sends or posts, or tells of unseen ones, as its call is entered. A send is
// numbered here: its thread in the top 24 bits, over how many that has sent with this one.
void messages_begin(struct messages *messages, struct part *part, const struct arrival *arrival);
// For any part, as its call is left. A receive or a probe gets its send's number, or keeps 0.
// False if the part ends a request that is no message's.
bool messages_end(struct messages *messages, uint32_t thread, const struct event *event,
                  struct part *part, struct needs *needs);
// For such a call, after its parts. Its event names only the first requests, so any other that the
// thread has open may be the one that holds it up.
void messages_end_stuck(struct messages *messages, uint32_t thread, const struct event *event,
                        struct needs *needs);
// Whether the part ends a receive or a synchronous send whose other side should be in the trace,
// and has not been seen yet.
bool messages_is_early(struct messages *messages, uint32_t thread, const struct event *event,
                       const struct part *part);
// Adds what is left to the leftovers.
void messages_finish(struct messages *messages);
