// The messages in flight, queued by envelope. Only messages.c uses this.
#pragma once

#include "trace/messages.h"

enum state {
    ABSENT,
    OPEN,
    BLOCKED, // Its thread was waiting for it when the record ends.
    DONE,
    UNSEEN, // It began during a pause, or never will be recorded.
};

struct side {
    struct arrival arrival;
    uint64_t request;
    uint64_t number; // These two are a send's.
    uint64_t bytes;
    int64_t ended_ns; // Once it is DONE.
    enum state state;
    uint8_t flags;
};

struct envelope {
    uint32_t communicator;
    int32_t tag;
    uint32_t sender; // These two are processes.
    uint32_t receiver;
};

struct message {
    struct side sides[SIDE_COUNT];
    struct envelope envelope;
    uint32_t channel; // 0 once it has both sides and is received; a wildcard never has one.
    uint32_t earlier;
    uint32_t later;
    uint64_t unseen_count; // It stands for this many unseen ends, and has no other side.
    struct {               // For the watcher, if the receive ended before the send was seen.
        uint32_t thread;
        int64_t leave_ns;
        bool was_blocked;
    } receipt;
    bool is_in_use;
};

// Its messages, oldest first. Those from `unpaired` on all lack the same side.
struct channel {
    uint32_t first;
    uint32_t last;
    uint32_t unpaired;
};

static inline struct message *message_at(const struct messages *messages, uint32_t index)
{
    return &messages->all.all.items[index];
}

static inline struct channel *channel_at(const struct messages *messages, uint32_t index)
{
    return &messages->channels.all.items[index];
}

static inline uint32_t partner_in(struct envelope envelope, int side)
{
    return side == SENDER ? envelope.receiver : envelope.sender;
}

// Counts a message that has both sides, as matched or as partly unseen.
void channels_count(struct messages *messages, const struct message *message);
// Lets go of as much as is no longer needed, after a change.
void channels_settle(struct messages *messages, uint32_t index);
// The message that a new send or post belongs to, with that side for the caller to fill in.
uint32_t channels_place(struct messages *messages, struct envelope envelope, int side,
                        int64_t now_ns);
void channels_add_unseen(struct messages *messages, struct envelope envelope, int side,
                         uint64_t count);
// The oldest message with this envelope that has no receive yet, or 0.
uint32_t channels_first_unposted(const struct messages *messages, struct envelope envelope);
