// Matches point-to-point messages. MPI lets no message overtake another with the same sender,
// receiver, communicator and tag, so in such a channel the Nth send belongs to the Nth post.
// Either may be seen first, and so may the end of the receive, if the clocks are off.
#pragma once

#include "base/pair_map.h"
#include "base/recycler.h"
#include "trace/leftovers.h"

enum { SENDER, RECEIVER, SIDE_COUNT };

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
    } * threads;
};

void messages_init(struct messages *messages, const struct trace *trace,
                   struct leftovers *leftovers);
void messages_deinit(struct messages *messages);

// For a part that sends or posts, or tells of unseen ones, as its call is entered. A send is
// numbered here: its thread in the top 24 bits, over how many that has sent with this one.
void messages_begin(struct messages *messages, struct part *part, struct arrival arrival);
// For any part, as its call is left. A receive or a probe gets its send's number, or keeps 0.
// False if the part ends a request that is no message's.
bool messages_end(struct messages *messages, uint32_t thread, const struct event *event,
                  struct part *part, struct needs *needs);
// Whether the part ends a receive or a synchronous send whose other side should be in the trace,
// and has not been seen yet.
bool messages_is_early(struct messages *messages, uint32_t thread, const struct event *event,
                       const struct part *part);
// Adds what is left to the leftovers.
void messages_finish(struct messages *messages);
