#include "trace/collectives.h"

#include "base/number_set.h"
#include "trace/block.h"

#include <sys/param.h>

struct departure {
    uint32_t thread;
    int64_t leave_ns;
    bool was_blocked;
};

struct collective {
    uint32_t communicator; // 0 if it is spare.
    uint64_t kind;         // With `number`, its key.
    uint64_t number;
    enum shape shape;
    int32_t root;
    bool is_binding; // Data flows between all whom its shape connects, so none can end early.
    bool is_partial; // Some members' calls may not be in the trace.
    uint32_t open_count;
    uint32_t counts[2]; // Of those who came, in each group. This and the next leave out the root.
    struct arrival latest[2];
    struct arrival of_root;
    struct arrival first;
    // By position. In a scan, each before `gapless` is the latest up to itself.
    VECTOR(struct arrival) members;
    uint32_t gapless;
    VECTOR(struct departure) departures; // By position, and only for the watcher.
};

struct blocked_member {
    uint32_t collective;
    struct arrival arrival;
};

void collectives_init(struct collectives *collectives, const struct trace *trace,
                      struct leftovers *leftovers)
{
    *collectives = (struct collectives){trace, .leftovers = leftovers};
    collectives->threads = memory_zeroed(trace->threads.count, sizeof *collectives->threads);
}

void collectives_deinit(struct collectives *collectives)
{
    VECTOR_EACH (collective, &collectives->all.all) {
        free(collective->members.items);
        free(collective->departures.items);
    }
    RECYCLER_DEINIT(&collectives->all);
    pair_map_deinit(&collectives->numbers);
    pair_map_deinit(&collectives->requests);
    free(collectives->threads);
    free(collectives->known_ns.items);
    free(collectives->blocked.items);
}

static const struct communicator *communicator_of(const struct collectives *collectives,
                                                  const struct collective *collective)
{
    return &collectives->trace->communicators.items[collective->communicator];
}

static int32_t position_of(struct collectives *collectives, uint32_t thread, uint32_t communicator)
{
    struct collective_thread *own = &collectives->threads[thread];
    if (own->communicator != communicator)
        own->position = trace_position(collectives->trace, own->communicator = communicator,
                                       collectives->trace->threads.items[thread].process);
    return own->position;
}

static int64_t known_until_ns(struct collectives *collectives, uint32_t id)
{
    const struct trace *trace = collectives->trace;
    const struct communicator *communicator = &trace->communicators.items[id];
    while (collectives->known_ns.count <= communicator->roster)
        VECTOR_ADD(&collectives->known_ns);
    int64_t *known_ns = &collectives->known_ns.items[communicator->roster];
    if (*known_ns)
        return *known_ns;
    *known_ns = LATEST_NS;
    for (uint32_t n = 0; n < communicator->size; n++) {
        uint32_t process = trace_member(trace, id, (int32_t)n);
        if (process == NO_PROCESS)
            return *known_ns = -1;
        *known_ns = MIN(*known_ns, trace_known_until_ns(trace, process));
    }
    return *known_ns;
}

static bool has_root(const struct collective *collective)
{
    return collective->shape == SHAPE_FROM_ROOT || collective->shape == SHAPE_TO_ROOT;
}

// Members that disagree on the shape or the root are not in the same collective, and may hang.
static uint64_t kind_of(const struct trace *trace, const struct part *part)
{
    const struct communicator *communicator = &trace->communicators.items[part->communicator];
    bool all_name_root = communicator->first_size == communicator->size &&
                         (part->shape == SHAPE_FROM_ROOT || part->shape == SHAPE_TO_ROOT);
    uint64_t root = all_name_root ? (uint32_t)part->peer : 0;
    return (root * SHAPE_COUNT + part->shape) << 32 | part->communicator;
}

static uint32_t open_collective(struct collectives *collectives, const struct part *part,
                                struct arrival arrival)
{
    uint64_t kind = kind_of(collectives->trace, part);
    uint32_t index = pair_map_get(&collectives->numbers, kind, part->number);
    if (index)
        return index;
    index = RECYCLER_TAKE(&collectives->all);
    pair_map_set(&collectives->numbers, kind, part->number, index);
    struct collective *made = &collectives->all.all.items[index];
    *made = (struct collective){part->communicator,
                                kind,
                                part->number,
                                part->shape,
                                PART_ANY,
                                .is_binding = true,
                                .latest = {NO_ARRIVAL, NO_ARRIVAL},
                                .of_root = NO_ARRIVAL,
                                .first = arrival,
                                .members = made->members,
                                .departures = made->departures};
    uint32_t size = communicator_of(collectives, made)->size;
    for (made->members.count = 0; made->members.count < size;)
        *VECTOR_ADD(&made->members) = NO_ARRIVAL;
    for (made->departures.count = 0; collectives->watcher && made->departures.count < size;)
        VECTOR_ADD(&made->departures)->thread = NO_THREAD;
    return index;
}

// The later of the two, but with the later of their ideal times.
static struct arrival later_of(struct arrival a, struct arrival b)
{
    struct arrival later = a.thread == NO_THREAD || b.at_ns >= a.at_ns ? b : a;
    later.ideal_ns = MAX(a.ideal_ns, b.ideal_ns);
    return later;
}

static void add_member(struct collective *collective, int group, int32_t position,
                       struct arrival arrival)
{
    struct arrival *members = collective->members.items;
    members[position] = arrival;
    if (position == collective->root) {
        collective->of_root = arrival;
    } else {
        collective->latest[group] = later_of(collective->latest[group], arrival);
        collective->counts[group]++;
    }
    for (uint32_t *n = &collective->gapless;
         collective->shape == SHAPE_SCAN && *n < collective->members.count &&
         members[*n].thread != NO_THREAD;
         ++*n)
        members[*n] = *n ? later_of(members[*n - 1], members[*n]) : members[*n];
}

void collectives_begin(struct collectives *collectives, const struct part *part,
                       struct arrival arrival)
{
    int32_t position = position_of(collectives, arrival.thread, part->communicator);
    if (!part->communicator || position == NO_POSITION)
        return;
    uint32_t index = open_collective(collectives, part, arrival);
    struct collective *collective = &collectives->all.all.items[index];
    if (collective->members.items[position].thread != NO_THREAD)
        return;
    if (has_root(collective) && part->peer != PART_ANY)
        collective->root = part->peer;
    collective->is_binding &= collectives->trace->sites.items[arrival.site].role == SITE_BINDS &&
                              (part->shape == SHAPE_BARRIER || part->in_bytes || part->out_bytes);
    collective->is_partial |= collectives->paused_threads > 0;
    collective->open_count++;
    add_member(collective,
               (uint32_t)position >= communicator_of(collectives, collective)->first_size, position,
               arrival);
    if (part->request)
        pair_map_set(&collectives->requests,
                     collectives->trace->threads.items[arrival.thread].process, part->request,
                     index);
    else
        collectives->threads[arrival.thread].blocking = index;
}

// Whom the member at a position needs: the latest of them so far, and whether they all have come.
struct awaited {
    enum pattern pattern;
    struct arrival latest;
    bool have_come;
};

static struct awaited awaited_by(const struct collectives *collectives,
                                 const struct collective *collective, int32_t position)
{
    const struct communicator *communicator = communicator_of(collectives, collective);
    uint32_t first_size = communicator->first_size;
    bool is_inter = first_size < communicator->size, is_second = (uint32_t)position >= first_size;
    int group = is_inter && !is_second;
    uint32_t group_size = group ? communicator->size - first_size : first_size;
    bool is_root = position == collective->root;
    struct awaited all = {PATTERN_WAIT_AT_NXN, collective->latest[group],
                          collective->counts[group] + (is_root && !is_inter) == group_size};
    struct awaited none = {PATTERN_NONE, NO_ARRIVAL, true};
    switch (collective->shape) {
    case SHAPE_BARRIER:
        all.pattern = PATTERN_WAIT_AT_BARRIER;
        return all;
    case SHAPE_ALL_TO_ALL:
        return all;
    case SHAPE_TO_ROOT:
        all.pattern = PATTERN_EARLY_REDUCE;
        return is_root ? all : none;
    case SHAPE_FROM_ROOT:
        if (is_root || collective->root == PART_ANY ||
            (is_inter && is_second == ((uint32_t)collective->root >= first_size)))
            return none;
        return (struct awaited){PATTERN_LATE_BROADCAST, collective->of_root,
                                collective->of_root.thread != NO_THREAD};
    case SHAPE_SCAN:
        all.have_come = collective->gapless >= (uint32_t)position;
        all.latest =
            all.have_come && position ? collective->members.items[position - 1] : NO_ARRIVAL;
        return all;
    default:
        return none;
    }
}

// Each member is set against one of them, which is enough to tie their clocks together.
static void tell_watcher(const struct collectives *collectives, const struct collective *collective)
{
    const struct communicator *communicator = communicator_of(collectives, collective);
    const struct order_watcher *watcher = collectives->watcher;
    if (!collective->is_binding || communicator->first_size < communicator->size ||
        collective->shape > SHAPE_TO_ROOT)
        return;
    size_t hub = collective->root == PART_ANY ? 0 : collective->root;
    const struct arrival *arrivals = collective->members.items;
    const struct departure *departures = collective->departures.items, *of_hub = &departures[hub];
    for (size_t n = 0; n < collective->members.count; n++) {
        // Of many who wait together, any one need not have waited for the hub, nor it for them.
        bool is_alone = collective->members.count == 2;
        if (collective->shape != SHAPE_TO_ROOT && departures[n].thread != NO_THREAD)
            watcher->saw(watcher->context, arrivals[hub], departures[n].thread,
                         departures[n].leave_ns,
                         departures[n].was_blocked && (is_alone || !of_hub->was_blocked));
        if (collective->shape != SHAPE_FROM_ROOT && of_hub->thread != NO_THREAD)
            watcher->saw(watcher->context, arrivals[n], of_hub->thread, of_hub->leave_ns,
                         of_hub->was_blocked &&
                             (is_alone || (!departures[n].was_blocked && !has_root(collective))));
    }
}

static bool is_whole(const struct collective *collective)
{
    return collective->counts[0] + collective->counts[1] +
               (collective->of_root.thread != NO_THREAD) ==
           collective->members.count;
}

static void settle(struct collectives *collectives, uint32_t index, int64_t now_ns)
{
    struct collective *collective = &collectives->all.all.items[index];
    if (collective->open_count)
        return;
    if (!is_whole(collective)) {
        if (!collective->is_partial &&
            now_ns <= known_until_ns(collectives, collective->communicator))
            return;
    } else if (collectives->watcher) {
        tell_watcher(collectives, collective);
    }
    pair_map_remove(&collectives->numbers, collective->kind, collective->number);
    collective->communicator = 0;
    RECYCLER_GIVE_BACK(&collectives->all, index);
}

// The collective that a part ends, or 0.
static uint32_t ended_by(const struct collectives *collectives, uint32_t thread,
                         const struct part *part)
{
    if (part->type == PART_COLLECTIVE)
        return part->request ? 0 : collectives->threads[thread].blocking;
    return pair_map_get(&collectives->requests, collectives->trace->threads.items[thread].process,
                        part->request);
}

void collectives_end(struct collectives *collectives, uint32_t thread, const struct event *event,
                     const struct part *part, struct needs *needs)
{
    uint32_t index = ended_by(collectives, thread, part);
    if (!index)
        return;
    if (part->request)
        pair_map_remove(&collectives->requests, collectives->trace->threads.items[thread].process,
                        part->request);
    else
        collectives->threads[thread].blocking = 0;
    struct collective *collective = &collectives->all.all.items[index];
    int32_t position = position_of(collectives, thread, collective->communicator);
    struct awaited awaited = awaited_by(collectives, collective, position);
    bool is_unfinished = event->flags & EVENT_UNFINISHED;
    if (is_unfinished && !awaited.have_come && !collective->is_partial)
        needs_add(needs, awaited.pattern,
                  arrival_never(event, known_until_ns(collectives, collective->communicator)),
                  part->request);
    else if (awaited.latest.thread != NO_THREAD && part->type != PART_FREED)
        needs_add(needs, awaited.pattern, awaited.latest, part->request);
    if (is_unfinished) {
        *VECTOR_ADD(&collectives->blocked) =
            (struct blocked_member){index, {thread, event->site, .at_ns = event->enter_ns}};
        return;
    }
    if (collectives->watcher && !event->flags && part->type != PART_FREED)
        collective->departures.items[position] = (struct departure){
            thread, event->leave_ns, was_blocked(event, part->in_bytes + part->out_bytes)};
    collective->open_count--;
    settle(collectives, index, event->leave_ns);
}

bool collectives_is_early(struct collectives *collectives, uint32_t thread,
                          const struct event *event, const struct part *part)
{
    uint32_t index = ended_by(collectives, thread, part);
    const struct collective *collective = index ? &collectives->all.all.items[index] : NULL;
    return collective && collective->is_binding && !collective->is_partial &&
           event->leave_ns <= known_until_ns(collectives, collective->communicator) &&
           !awaited_by(collectives, collective,
                       position_of(collectives, thread, collective->communicator))
                .have_come;
}

static char *absent_ranks(const struct trace *trace, const struct collective *collective)
{
    AUTO_NUMBER_SET struct number_set ranks = {0};
    for (size_t n = 0; n < collective->members.count; n++) {
        uint32_t process = trace_member(trace, collective->communicator, (int32_t)n);
        if (collective->members.items[n].thread == NO_THREAD && process != NO_PROCESS)
            number_set_add(&ranks, trace->processes.items[process].rank);
    }
    return number_set_format(&ranks);
}

static bool is_left_over(struct collectives *collectives, const struct collective *collective,
                         bool has_blocked)
{
    int64_t needed_ns = has_blocked ? MAX(collective->first.at_ns, MAX(collective->latest[0].at_ns,
                                                                       collective->latest[1].at_ns))
                                    : LATEST_NS;
    return collective->communicator && !is_whole(collective) && !collective->is_partial &&
           known_until_ns(collectives, collective->communicator) >= needed_ns &&
           (collective->open_count || !collectives->has_paused);
}

static int by_collective(const void *left, const void *right)
{
    const struct blocked_member *a = left, *b = right;
    return COMPARE(a->collective, b->collective);
}

void collectives_finish(struct collectives *collectives)
{
    VECTOR_SORT(&collectives->blocked, by_collective);
    size_t next = 0;
    for (uint32_t index = 1; index < collectives->all.all.count; index++) {
        const struct collective *collective = &collectives->all.all.items[index];
        size_t first = next;
        while (next < collectives->blocked.count &&
               collectives->blocked.items[next].collective == index)
            next++;
        if (!is_left_over(collectives, collective, next > first))
            continue;
        collectives->leftovers->counts[LEFTOVER_COLLECTIVE]++;
        AUTO_FREE char *absent = absent_ranks(collectives->trace, collective);
        struct leftover leftover = {LEFTOVER_COLLECTIVE,
                                    collective->first,
                                    collective->communicator,
                                    absent,
                                    PART_ANY,
                                    -1,
                                    .is_blocked = next > first};
        if (next == first)
            leftovers_list(collectives->leftovers, &leftover);
        for (size_t n = first; n < next; n++) {
            leftover.arrival = collectives->blocked.items[n].arrival;
            leftovers_list(collectives->leftovers, &leftover);
        }
    }
}
