#include "trace/messages.h"

#include "trace/block.h"
#include "trace/channels.h"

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
    uint32_t index = channels_place(messages, envelope, which, arrival->at_ns);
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
        channels_add_unseen(messages, envelope_of(messages, arrival->thread, part, side), side,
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
    channels_settle(messages, index);
}

// A matched probe posts its message's receive; a plain one finds the oldest that has none.
static void end_probe(struct messages *messages, uint32_t thread, const struct event *event,
                      struct part *probe, struct needs *needs)
{
    struct envelope envelope = envelope_of(messages, thread, probe, RECEIVER);
    uint32_t index = channels_first_unposted(messages, envelope);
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
            channels_count(messages, message);
    }
}
