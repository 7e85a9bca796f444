// OTF2 names a team by its threads from the moment the first of them begins. So a sweep of its own
// runs a little ahead of the one that writes, and notes who takes part in each parallel region.
#pragma once

#include "formats/otf2/writer.h"
#include "trace/sweep.h"

#define AUTO_OTF2_TEAMS AUTO(otf2_teams_deinit)

enum { REMEMBERED_RUNS = 256 };

struct team_member {
    int32_t position;
    uint32_t thread;
};

struct team_run {
    uint64_t number;
    bool is_settled;
    OTF2_CommRef communicator;
    VECTOR(struct team_member) members;
};

// It starts with its first two fields set.
struct otf2_teams {
    struct otf2_writer *writer;
    const struct trace_process *process;
    struct sweep ahead;
    int64_t ahead_ns;
    uint64_t run_count;
    struct team_run runs[REMEMBERED_RUNS];
};

void otf2_teams_deinit(struct otf2_teams *teams);
// The communicator of a SLICE_TEAM, or OTF2_UNDEFINED_COMM.
OTF2_CommRef otf2_team(struct otf2_teams *teams, const struct slice *slice);
