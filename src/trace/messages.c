#include "trace/messages.h"

#include "trace/block.h"

#include <stdio.h>
#include <sys/param.h>

// How far to look for the right message where threads have raced for a channel.
enum { MOST_RIVALS = 64, THREAD_SHIFT = 40 };

enum {
    // Every MPI sends a smaller message at once, whatever its receiver does.
    EAGER_BYTES = 4000,
    // A network that moves data by itself is faster than this.
    SLOWEST_BYTES_PER_NS = 2,
};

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

void messages_init(struct messages *messages, const struct trace *trace,
                   struct leftovers *leftovers)
{
    *messages = (struct messages){trace, .leftovers = leftovers};
    messages->threads = memory_zeroed(trace->threads.count, sizeof *messages->threads);
}

void messages_deinit(struct messages *messages)
{
    RECYCLER_DEINIT(&messages->all);
    RECYCLER_DEINIT(&messages->channels);
    pair_map_deinit(&messages->channel_of);
    pair_map_deinit(&messages->requests);
    free(messages->threads);
}

static struct message *message_at(const struct messages *messages, uint32_t index)
{
    return &messages->all.all.items[index];
}

static struct channel *channel_at(const struct messages *messages, uint32_t index)
{
    return &messages->channels.all.items[index];
}

static uint32_t process_of(const struct messages *messages, uint32_t thread)
{
    return messages->trace->threads.items[thread].process;
}

static inline struct envelope envelope_of(const struct messages *messages, uint32_t thread,
                                          const struct part *part, int side)
{
    uint32_t own = process_of(messages, thread);
    uint32_t peer = trace_member(messages->trace, part->communicator, part->peer);
    return (struct envelope){part->communicator, part->tag, side == SENDER ? own : peer,
                             side == SENDER ? peer : own};
}

static uint32_t partner_in(struct envelope envelope, int side)
{
    return side == SENDER ? envelope.receiver : envelope.sender;
}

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

// Puts it before `later`, or last if that is 0.
static void put_in_channel(struct messages *messages, uint32_t index, uint32_t channel_index,
                           uint32_t later)
{
    struct channel *channel = channel_at(messages, channel_index);
    struct message *message = message_at(messages, index);
    uint32_t *link_back = later ? &message_at(messages, later)->earlier : &channel->last;
    message->channel = channel_index;
    message->earlier = *link_back;
    message->later = later;
    *(message->earlier ? &message_at(messages, message->earlier)->later : &channel->first) = index;
    *link_back = index;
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
    put_in_channel(messages, index, channel, 0);
    if (!channel_at(messages, channel)->unpaired)
        channel_at(messages, channel)->unpaired = index;
    return index;
}

static bool is_over(const struct side *side)
{
    return side->state >= DONE;
}

static void count_pair(struct messages *messages, const struct message *message)
{
    if (message->sides[SENDER].state == UNSEEN || message->sides[RECEIVER].state != DONE)
        messages->leftovers->unseen_ends++;
    else
        messages->matched_count++;
}

// Lets go of as much as is no longer needed, after a change.
static void settle(struct messages *messages, uint32_t index)
{
    struct message *message = message_at(messages, index);
    if (!is_over(&message->sides[RECEIVER]) || message->sides[SENDER].state == ABSENT)
        return;
    if (message->channel)
        take_from_channel(messages, index);
    if (is_over(&message->sides[SENDER])) {
        count_pair(messages, message);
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

// The message that a new send or post belongs to, with that side for the caller to fill in.
static uint32_t place(struct messages *messages, struct envelope envelope, int side, int64_t now_ns)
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

static void add_unseen(struct messages *messages, struct envelope envelope, int side,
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
            settle(messages, index);
        }
    }
}

// Makes the side's call or request lead to this message.
static void hold(struct messages *messages, uint32_t index, int which)
{
    const struct side *side = &message_at(messages, index)->sides[which];
    if (side->state != OPEN)
        return;
    uint32_t thread = side->arrival.thread;
    if (side->request)
        pair_map_set(&messages->requests, process_of(messages, thread), side->request,
                     (uint64_t)index << 1 | which);
    else
        messages->threads[thread].blocking[which] = index;
}

// Field by field: a wide load of what was just stored in narrow pieces would stall the processor.
static inline void open_side(struct side *side, const struct part *part,
                             const struct arrival *arrival)
{
    side->arrival.thread = arrival->thread;
    side->arrival.site = arrival->site;
    side->arrival.at_ns = arrival->at_ns;
    side->arrival.ideal_ns = arrival->ideal_ns;
    side->request = part->request;
    side->number = part->number;
    side->bytes = part->out_bytes;
    side->ended_ns = 0;
    side->state = OPEN;
    side->flags = part->flags;
}

static uint32_t begin_side(struct messages *messages, const struct part *part,
                           const struct arrival *arrival, int which)
{
    struct envelope envelope = envelope_of(messages, arrival->thread, part, which);
    uint32_t index = place(messages, envelope, which, arrival->at_ns);
    struct message *message = message_at(messages, index);
    open_side(&message->sides[which], part, arrival);
    if (partner_in(envelope, which) == NO_PROCESS && part->peer != PART_ANY)
        message->sides[!which].state = UNSEEN;
    hold(messages, index, which);
    if (message->receipt.thread != NO_THREAD)
        messages->watcher->saw(messages->watcher->context, *arrival, message->receipt.thread,
                               message->receipt.leave_ns, message->receipt.was_blocked);
    return index;
}

void messages_begin(struct messages *messages, struct part *part, const struct arrival *arrival)
{
    if (part->flags & PART_IS_VOID || !part->communicator)
        return;
    int side = part->type == PART_SEND || part->type == PART_UNSEEN_SENDS ? SENDER : RECEIVER;
    if (part->type == PART_UNSEEN_SENDS || part->type == PART_UNSEEN_RECEIVES) {
        add_unseen(messages, envelope_of(messages, arrival->thread, part, side), side,
                   part->number);
        return;
    }
    if (side == SENDER)
        part->number = (uint64_t)arrival->thread << THREAD_SHIFT |
                       ++messages->threads[arrival->thread].sent_count;
    begin_side(messages, part, arrival, side);
}

static bool is_seen(const struct side *side)
{
    return side->state != ABSENT && side->state != UNSEEN;
}

static bool fits(const struct message *message, const struct part *receive)
{
    return is_seen(&message->sides[SENDER]) && message->sides[SENDER].bytes == receive->in_bytes;
}

static bool have_other_threads(const struct message *a, const struct message *b, int side)
{
    return is_seen(&a->sides[side]) && is_seen(&b->sides[side]) &&
           a->sides[side].arrival.thread != b->sides[side].arrival.thread;
}

// Threads that use a channel at once may reach MPI in another order than they entered their calls.
// That shows when a receive ends with no send yet, or one of another size. Gives its true message.
static uint32_t mend_race(struct messages *messages, uint32_t index, const struct part *receive)
{
    struct message *own = message_at(messages, index);
    if (fits(own, receive) || !own->channel)
        return index;
    uint32_t other = channel_at(messages, own->channel)->first;
    for (int n = 0; other && n < MOST_RIVALS; n++, other = message_at(messages, other)->later) {
        struct message *rival = message_at(messages, other);
        int side = rival->sides[RECEIVER].state == OPEN ? RECEIVER : SENDER;
        if (!fits(rival, receive) || !is_seen(&own->sides[side]) ||
            !(have_other_threads(own, rival, SENDER) || have_other_threads(own, rival, RECEIVER)))
            continue;
        struct side kept = own->sides[side];
        own->sides[side] = rival->sides[side];
        rival->sides[side] = kept;
        hold(messages, index, side);
        hold(messages, other, side);
        return side == RECEIVER ? other : index;
    }
    return index;
}

// The message that a part ends, times two, plus the side; or 0.
static uint64_t held_by(const struct messages *messages, uint32_t thread, const struct part *part)
{
    if (part->request)
        return pair_map_get(&messages->requests, process_of(messages, thread), part->request);
    int side = part->type == PART_SEND ? SENDER : RECEIVER;
    uint64_t index = messages->threads[thread].blocking[side];
    return index ? index << 1 | side : 0;
}

static void let_go(struct messages *messages, uint32_t thread, const struct part *part, int side)
{
    if (part->request)
        pair_map_remove(&messages->requests, process_of(messages, thread), part->request);
    else
        messages->threads[thread].blocking[side] = 0;
}

static void tell_watcher(struct messages *messages, struct message *message, int which,
                         uint32_t thread, const struct event *event)
{
    const struct side *other = &message->sides[!which];
    if (which == SENDER && !(message->sides[SENDER].flags & PART_IS_SYNCHRONOUS))
        return;
    if (is_seen(other)) {
        messages->watcher->saw(messages->watcher->context, other->arrival, thread, event->leave_ns,
                               was_blocked(event, message->sides[SENDER].bytes));
    } else if (other->state == ABSENT) {
        message->receipt.thread = thread;
        message->receipt.leave_ns = event->leave_ns;
        message->receipt.was_blocked =
            was_blocked(event, event->parts[event->part_count - 1].in_bytes);
    }
}

// Most MPIs move a large message only while both its processes are within MPI. So a call can wait
// for a partner that began its side in good time, and then went away to compute.
static void add_need_of_progress(const struct messages *messages, const struct message *message,
                                 int which, const struct event *event, struct needs *needs)
{
    const struct side *send = &message->sides[SENDER], *other = &message->sides[!which];
    if (!other->request || send->flags & PART_IS_BUFFERED ||
        (send->bytes < EAGER_BYTES && (which == RECEIVER || !(send->flags & PART_IS_SYNCHRONOUS))))
        return;
    const struct absence *absence = &messages->threads[other->arrival.thread].absence;
    struct arrival back = absence->end;
    int64_t away_ns =
        back.at_ns - MAX(absence->from_ns, MAX(event->enter_ns, other->arrival.at_ns));
    back.ideal_ns = 0; // An ideal network needs no help.
    if (away_ns >= SHORTEST_ABSENCE_NS && (uint64_t)away_ns >= send->bytes / SLOWEST_BYTES_PER_NS &&
        (other->state != DONE || other->ended_ns >= back.at_ns))
        needs_add(needs, which == SENDER ? PATTERN_LATE_RECEIVER : PATTERN_LATE_SENDER, back,
                  false);
}

static void add_need(const struct messages *messages, const struct message *message, int which,
                     const struct event *event, struct needs *needs)
{
    const struct side *own = &message->sides[which], *other = &message->sides[!which];
    enum pattern pattern = which == SENDER ? PATTERN_LATE_RECEIVER : PATTERN_LATE_SENDER;
    if (own->flags & PART_IS_BUFFERED)
        return;
    if (!is_seen(other)) {
        int64_t known_ns =
            trace_known_until_ns(messages->trace, partner_in(message->envelope, which));
        if (event->flags & EVENT_UNFINISHED && other->state == ABSENT)
            needs_add(needs, pattern, arrival_never(event, known_ns), own->request);
        return;
    }
    if (which == RECEIVER || own->flags & PART_IS_SYNCHRONOUS ||
        other->arrival.at_ns > event->enter_ns)
        needs_add(needs, pattern, other->arrival, own->request);
    add_need_of_progress(messages, message, which, event, needs);
}

static void end_side(struct messages *messages, uint32_t thread, const struct event *event,
                     struct part *part, uint64_t held, struct needs *needs)
{
    int which = (int)(held & 1);
    uint32_t index = held >> 1;
    bool is_unfinished = event->flags & EVENT_UNFINISHED;
    bool was_waited_for = part->type != PART_FREED && part->type != PART_CANCELLED;
    bool is_received = part->type == PART_RECEIVE && !is_unfinished;
    if (is_received && which == RECEIVER)
        index = mend_race(messages, index, part);
    let_go(messages, thread, part, which);
    struct message *message = message_at(messages, index);
    if (was_waited_for)
        add_need(messages, message, which, event, needs);
    if (was_waited_for && !is_unfinished && messages->watcher)
        tell_watcher(messages, message, which, thread, event);
    if (is_received && is_seen(&message->sides[SENDER]))
        part->number = message->sides[SENDER].number;
    if (is_unfinished)
        message->sides[which].arrival.site = event->site;
    message->sides[which].ended_ns = event->leave_ns;
    message->sides[which].state = is_unfinished ? BLOCKED : DONE;
    settle(messages, index);
}

// A matched probe posts its message's receive; a plain one finds the oldest that has none.
static void end_probe(struct messages *messages, uint32_t thread, const struct event *event,
                      struct part *probe, struct needs *needs)
{
    struct envelope envelope = envelope_of(messages, thread, probe, RECEIVER);
    uint32_t index =
        first_lacking(messages, pair_map_get(&messages->channel_of, KEY_OF(envelope)), RECEIVER);
    EVENT_EACH_PART (part, event)
        if (part->type == PART_POST)
            index = held_by(messages, thread, part) >> 1;
    const struct side *send = index ? &message_at(messages, index)->sides[SENDER] : NULL;
    if (send && is_seen(send)) {
        probe->number = send->number;
        needs_add(needs, PATTERN_LATE_SENDER, send->arrival, true);
    }
}

// The post of a receive that has none, and of a probe that never ended, which waits like one.
static uint64_t post_late(struct messages *messages, uint32_t thread, const struct event *event,
                          const struct part *part)
{
    struct arrival arrival = {thread, event->site, event->enter_ns, 0};
    return (uint64_t)begin_side(messages, part, &arrival, RECEIVER) << 1 | RECEIVER;
}

bool messages_end(struct messages *messages, uint32_t thread, const struct event *event,
                  struct part *part, struct needs *needs)
{
    bool is_unfinished = event->flags & EVENT_UNFINISHED;
    if (part->type == PART_PROBE && !is_unfinished) {
        end_probe(messages, thread, event, part, needs);
        return true;
    }
    // A blocking post ends with its receive, unless the call failed or never ended.
    bool is_start = part->type == PART_SEND || part->type == PART_POST;
    if (is_start && (part->request || (part->type == PART_POST && !event->flags)))
        return true;
    if (part->type == PART_POST && part + 1 < event->parts + event->part_count &&
        part[1].type == PART_RECEIVE)
        return true;
    uint64_t held = held_by(messages, thread, part);
    if (!held && part->communicator && (part->type == PART_RECEIVE || part->type == PART_PROBE))
        held = post_late(messages, thread, event, part);
    if (held)
        end_side(messages, thread, event, part, held, needs);
    return held;
}

void messages_end_stuck(struct messages *messages, uint32_t thread, const struct event *event,
                        struct needs *needs)
{
    messages->threads[thread].stuck =
        (struct arrival){thread, event->site, .at_ns = event->enter_ns};
    if (!needs->receiver.pattern || needs->receiver.thread != NO_THREAD)
        needs_add(needs, needs->other.pattern ? needs->other.pattern : PATTERN_LATE_SENDER,
                  arrival_never(event, INT64_MAX), false);
}

bool messages_is_early(struct messages *messages, uint32_t thread, const struct event *event,
                       const struct part *part)
{
    bool ends = part->type == PART_RECEIVE || part->type == PART_DONE ||
                (part->type == PART_SEND && !part->request);
    uint64_t held = ends ? held_by(messages, thread, part) : 0;
    if (!held)
        return false;
    int which = (int)(held & 1);
    const struct message *message =
        message_at(messages, which == RECEIVER ? mend_race(messages, held >> 1, part) : held >> 1);
    uint32_t other = partner_in(message->envelope, which);
    return (which == RECEIVER || message->sides[SENDER].flags & PART_IS_SYNCHRONOUS) &&
           message->sides[!which].state == ABSENT && other != NO_PROCESS &&
           messages->trace->processes.items[other].to_ns >= event->leave_ns;
}

static void leave_over(struct messages *messages, struct message *message, int which)
{
    struct side *side = &message->sides[which];
    const struct arrival *stuck = &messages->threads[side->arrival.thread].stuck;
    if (side->state == OPEN && stuck->site) {
        side->state = BLOCKED;
        side->arrival.site = stuck->site;
    }
    uint32_t other = partner_in(message->envelope, which);
    // The other end may lie past the end of its record. But a call that was still waiting, as in a
    // job that hangs now, is worth listing if the other process was seen not to answer it.
    int64_t needed_ns = side->state == BLOCKED ? side->arrival.at_ns : LATEST_NS;
    if (trace_known_until_ns(messages->trace, other) < needed_ns) {
        messages->leftovers->unseen_ends++;
        return;
    }
    char rank[16];
    if (other != NO_PROCESS)
        snprintf(rank, sizeof rank, "%d", messages->trace->processes.items[other].rank);
    enum leftover_kind kind = which == SENDER ? LEFTOVER_SEND : LEFTOVER_RECEIVE;
    bool has_bytes = which == SENDER && (side->bytes || side->state != BLOCKED);
    messages->leftovers->counts[kind]++;
    leftovers_list(messages->leftovers,
                   &(struct leftover){kind, side->arrival, message->envelope.communicator,
                                      other == NO_PROCESS ? NULL : rank, message->envelope.tag,
                                      has_bytes ? (int64_t)side->bytes : -1,
                                      side->state == BLOCKED});
}

void messages_finish(struct messages *messages)
{
    VECTOR_EACH (message, &messages->all.all) {
        if (!message->is_in_use || message->unseen_count)
            continue;
        if (message->sides[SENDER].state == ABSENT)
            leave_over(messages, message, RECEIVER);
        else if (message->sides[RECEIVER].state == ABSENT)
            leave_over(messages, message, SENDER);
        else
            count_pair(messages, message);
    }
}
