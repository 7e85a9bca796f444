#include "trace/channels.h"

#include <sys/param.h>

#define KEY_OF(envelope)                                                \
    (uint64_t)(envelope).communicator << 32 | (uint32_t)(envelope).tag, \
        (uint64_t)(envelope).sender << 32 | (envelope).receiver

static uint32_t new_message(struct messages *messages, struct envelope envelope)
{
    uint32_t index = RECYCLER_TAKE(&messages->all);
    struct message *message = message_at(messages, index);
    message->sides[SENDER].state = message->sides[RECEIVER].state = ABSENT;
    message->envelope = envelope;
    message->channel = 0;
    message->unseen_count = 0;
    message->receipt.thread = NO_THREAD;
    message->is_in_use = true;
    return index;
}

static void take_from_channel(struct messages *messages, uint32_t index)
{
    struct message *message = message_at(messages, index);
    struct channel *channel = channel_at(messages, message->channel);
    uint32_t earlier = message->earlier, later = message->later;
    *(earlier ? &message_at(messages, earlier)->later : &channel->first) = later;
    *(later ? &message_at(messages, later)->earlier : &channel->last) = earlier;
    if (channel->unpaired == index)
        channel->unpaired = later;
    if (!channel->first) {
        pair_map_remove(&messages->channel_of, KEY_OF(message->envelope));
        RECYCLER_GIVE_BACK(&messages->channels, message->channel);
    }
    message->channel = 0;
}

static uint32_t open_channel(struct messages *messages, struct envelope envelope)
{
    uint32_t index = pair_map_get(&messages->channel_of, KEY_OF(envelope));
    if (!index) {
        index = RECYCLER_TAKE(&messages->channels);
        *channel_at(messages, index) = (struct channel){0};
        pair_map_set(&messages->channel_of, KEY_OF(envelope), index);
    }
    return index;
}

// The oldest message of the channel that lacks this side, or 0.
static uint32_t first_lacking(const struct messages *messages, uint32_t channel, int side)
{
    uint32_t index = channel ? channel_at(messages, channel)->unpaired : 0;
    return index && message_at(messages, index)->sides[side].state == ABSENT ? index : 0;
}

static uint32_t add_unpaired(struct messages *messages, uint32_t channel, struct envelope envelope)
{
    uint32_t index = new_message(messages, envelope);
    struct channel *list = channel_at(messages, channel);
    struct message *message = message_at(messages, index);
    message->channel = channel;
    message->earlier = list->last;
    message->later = 0;
    *(list->last ? &message_at(messages, list->last)->later : &list->first) = index;
    list->last = index;
    if (!list->unpaired)
        list->unpaired = index;
    return index;
}

static bool is_over(const struct side *side)
{
    return side->state >= DONE;
}

void channels_count(struct messages *messages, const struct message *message)
{
    if (message->sides[SENDER].state == UNSEEN || message->sides[RECEIVER].state != DONE)
        messages->leftovers->unseen_ends++;
    else
        messages->matched_count++;
}

void channels_settle(struct messages *messages, uint32_t index)
{
    struct message *message = message_at(messages, index);
    if (!is_over(&message->sides[RECEIVER]) || message->sides[SENDER].state == ABSENT)
        return;
    if (message->channel)
        take_from_channel(messages, index);
    if (is_over(&message->sides[SENDER])) {
        channels_count(messages, message);
        message->is_in_use = false;
        RECYCLER_GIVE_BACK(&messages->all, index);
    }
}

// Takes so many ends out of a run of unseen ones.
static void use_unseen(struct messages *messages, uint32_t index, uint64_t count)
{
    struct message *run = message_at(messages, index);
    if ((run->unseen_count -= count))
        return;
    take_from_channel(messages, index);
    run->is_in_use = false;
    RECYCLER_GIVE_BACK(&messages->all, index);
}

uint32_t channels_place(struct messages *messages, struct envelope envelope, int side,
                        int64_t now_ns)
{
    uint32_t index, other = partner_in(envelope, side);
    if (other == NO_PROCESS || envelope.tag == PART_ANY)
        return new_message(messages, envelope);
    uint32_t channel = open_channel(messages, envelope);
    uint32_t partner = first_lacking(messages, channel, side);
    if (!partner) {
        index = add_unpaired(messages, channel, envelope);
        if (trace_known_until_ns(messages->trace, other) < now_ns) {
            take_from_channel(messages, index);
            message_at(messages, index)->sides[!side].state = UNSEEN;
        }
    } else if (message_at(messages, partner)->unseen_count) {
        index = new_message(messages, envelope);
        message_at(messages, index)->sides[!side].state = UNSEEN;
        use_unseen(messages, partner, 1);
    } else {
        channel_at(messages, channel)->unpaired = message_at(messages, index = partner)->later;
    }
    return index;
}

void channels_add_unseen(struct messages *messages, struct envelope envelope, int side,
                         uint64_t count)
{
    while (count && partner_in(envelope, side) != NO_PROCESS) {
        uint32_t channel = open_channel(messages, envelope);
        uint32_t index = first_lacking(messages, channel, side);
        if (!index) {
            struct message *run = message_at(messages, add_unpaired(messages, channel, envelope));
            run->sides[side].state = UNSEEN;
            run->unseen_count = count;
            return;
        }
        struct message *partner = message_at(messages, index);
        uint64_t used = partner->unseen_count ? MIN(count, partner->unseen_count) : 1;
        count -= used;
        if (partner->unseen_count) {
            use_unseen(messages, index, used);
        } else {
            channel_at(messages, channel)->unpaired = partner->later;
            partner->sides[side].state = UNSEEN;
            channels_settle(messages, index);
        }
    }
}

uint32_t channels_first_unposted(const struct messages *messages, struct envelope envelope)
{
    return first_lacking(messages, pair_map_get(&messages->channel_of, KEY_OF(envelope)), RECEIVER);
}
