#ifdef HAVE_OTF2
#include "formats/otf2/teams.h"

void otf2_teams_deinit(struct otf2_teams *teams)
{
    sweep_deinit(&teams->ahead);
    for (size_t n = 0; n < REMEMBERED_RUNS; n++)
        free(teams->runs[n].members.items);
}

// NULL if it is not among the latest.
static struct team_run *find_run(struct otf2_teams *teams, uint64_t number)
{
    for (uint64_t age = 0; age < REMEMBERED_RUNS && age < teams->run_count; age++) {
        struct team_run *run = &teams->runs[(teams->run_count - 1 - age) % REMEMBERED_RUNS];
        if (run->number == number)
            return run;
    }
    return NULL;
}

static void note_member(struct otf2_teams *teams, uint32_t thread, const struct part *part)
{
    struct team_run *run = find_run(teams, part->number);
    if (!run) {
        run = &teams->runs[teams->run_count++ % REMEMBERED_RUNS];
        run->number = part->number;
        run->is_settled = false;
        run->members.count = 0;
    }
    if (!run->is_settled)
        *VECTOR_ADD(&run->members) = (struct team_member){part->peer, thread};
}

// Goes on to the next thread that joins a team; false at the end.
static bool look_ahead(struct otf2_teams *teams)
{
    for (struct edge edge; sweep_next(&teams->ahead, &edge);) {
        if (edge.is_leave || edge.event->type != EVENT_TEAM_BEGIN)
            continue;
        teams->ahead_ns = edge.at_ns;
        EVENT_EACH_PART (part, edge.event)
            if (part->type == PART_TEAM)
                note_member(teams, edge.thread, part);
        return true;
    }
    return false;
}

static int by_position(const void *left, const void *right)
{
    const struct team_member *a = left, *b = right;
    return COMPARE(a->position, b->position);
}

// The locations of this process are the next to be defined.
static void settle(struct otf2_teams *teams, struct team_run *run)
{
    struct otf2_writer *writer = teams->writer;
    VECTOR_SORT(&run->members, by_position);
    AUTO_FREE uint64_t *places = memory_zeroed(run->members.count, sizeof *places);
    for (size_t n = 0; n < run->members.count; n++)
        places[n] =
            writer->locations.count + run->members.items[n].thread - teams->process->first_thread;
    size_t team = numbering_add(&writer->teams, places, run->members.count * sizeof *places);
    run->communicator = writer->excerpt->trace.communicators.count - 1 + team;
    run->is_settled = true;
}

// A member that left no events never comes, so the look must end before the run is forgotten.
static bool is_worth_waiting_for(const struct otf2_teams *teams, const struct team_run *run,
                                 size_t size)
{
    uint64_t age = (teams->run_count - 1 - (run - teams->runs)) % REMEMBERED_RUNS;
    return !run->is_settled && run->members.count < size && age < REMEMBERED_RUNS / 2;
}

OTF2_CommRef otf2_team(struct otf2_teams *teams, const struct slice *slice)
{
    const struct trace *trace = &teams->writer->excerpt->trace;
    if (!teams->ahead.tapes)
        sweep_init_threads(&teams->ahead, trace, trace->store, false, teams->process->first_thread,
                           teams->process->thread_count);
    struct team_run *run;
    while (!(run = find_run(teams, slice->team.number)))
        if (teams->ahead_ns > slice->from_ns || !look_ahead(teams))
            return OTF2_UNDEFINED_COMM;
    while (is_worth_waiting_for(teams, run, slice->team.tag) && look_ahead(teams))
        continue;
    if (!run->is_settled)
        settle(teams, run);
    VECTOR_EACH (member, &run->members)
        if (member->thread == slice->thread)
            return run->communicator;
    return OTF2_UNDEFINED_COMM;
}
#endif
