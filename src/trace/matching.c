#include "trace/matching.h"

void matching_init(struct matching *matching, const struct trace *trace,
                   const struct order_watcher *watcher)
{
    *matching = (struct matching){0};
    messages_init(&matching->messages, trace, &matching->leftovers);
    collectives_init(&matching->collectives, trace, &matching->leftovers);
    matching->messages.watcher = matching->collectives.watcher = watcher;
}

void matching_deinit(struct matching *matching)
{
    messages_deinit(&matching->messages);
    collectives_deinit(&matching->collectives);
    leftovers_deinit(&matching->leftovers);
}

void matching_enter(struct matching *matching, const struct edge *edge, int64_t ideal_ns)
{
    const struct event *event = edge->event;
    struct arrival arrival = {edge->thread, event->site, edge->at_ns, ideal_ns};
    matching->event_count++;
    matching->call_count += event->type == EVENT_POLLS ? event->count : event->type == EVENT_CALL;
    if (matching->messages.trace->sites.items[event->site].is_mpi)
        messages_enter_mpi(&matching->messages, arrival, event->leave_ns);
    if (event->type == EVENT_PAUSE) {
        matching->collectives.paused_threads++;
        matching->collectives.has_paused = true;
    }
    EVENT_EACH_PART (part, event) {
        if (part->type == PART_COLLECTIVE)
            collectives_begin(&matching->collectives, part, arrival);
        else if (part->type == PART_SEND || part->type == PART_POST ||
                 part->type == PART_UNSEEN_SENDS || part->type == PART_UNSEEN_RECEIVES)
            messages_begin(&matching->messages, part, &arrival);
    }
}

struct needs matching_leave(struct matching *matching, const struct edge *edge)
{
    struct needs needs = {0};
    matching->collectives.paused_threads -= edge->event->type == EVENT_PAUSE;
    EVENT_EACH_PART (part, edge->event) {
        if (part->type > PART_FREED)
            continue;
        if (part->type == PART_COLLECTIVE ||
            (!messages_end(&matching->messages, edge->thread, edge->event, part, &needs) &&
             part->request))
            collectives_end(&matching->collectives, edge->thread, edge->event, part, &needs);
    }
    const struct event *event = edge->event;
    if (event->flags & EVENT_UNFINISHED && event->part_count > 1 && event->parts[1].request)
        messages_end_stuck(&matching->messages, edge->thread, event, &needs);
    return needs;
}

bool matching_is_early(struct matching *matching, const struct edge *edge)
{
    if (edge->event->flags)
        return false;
    EVENT_EACH_PART (part, edge->event)
        if (((part->type == PART_COLLECTIVE || part->type == PART_DONE) &&
             collectives_is_early(&matching->collectives, edge->thread, edge->event, part)) ||
            messages_is_early(&matching->messages, edge->thread, edge->event, part))
            return true;
    return false;
}

void matching_store(struct matching *matching)
{
    const struct trace *trace = matching->messages.trace;
    const struct leftovers *leftovers = &matching->leftovers;
    messages_finish(&matching->messages);
    collectives_finish(&matching->collectives);
    leftovers_store(leftovers, trace);
    STORE_RUN(trace->store, "INSERT INTO trace_total VALUES(?, ?, ?, ?, ?, ?, ?)",
              SQL_INTEGER(matching->event_count), SQL_INTEGER(matching->call_count),
              SQL_INTEGER(matching->messages.matched_count),
              SQL_INTEGER(leftovers->counts[LEFTOVER_SEND]),
              SQL_INTEGER(leftovers->counts[LEFTOVER_RECEIVE]),
              SQL_INTEGER(leftovers->counts[LEFTOVER_COLLECTIVE]),
              SQL_INTEGER(leftovers->unseen_ends));
}
