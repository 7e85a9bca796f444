// The stage that replays the run on an ideal network: every MPI call ends as soon as those that it
// needs have been entered, and all else takes as long as it did.
#pragma once

#include "trace/needs.h"
#include "trace/sweep.h"

struct ideal {
    const struct trace *trace;
    int64_t horizon_ns; // Where the first rank's events are cut off.
    bool is_broken;     // By a pause, in which the ranks' work is not known.
    struct ideal_thread {
        int64_t lead_ns; // Its real time less its ideal time.
        int64_t from_ns; // The span between MPI_Init and MPI_Finalize,
        int64_t to_ns;
        int64_t mpi_ns; // and what it spent in MPI there.
        bool uses_mpi;
        bool is_polling; // A nap now is part of that.
    } * threads;
};

void ideal_init(struct ideal *ideal, const struct trace *trace);
void ideal_deinit(struct ideal *ideal);

// Gives the ideal time of an edge that enters.
int64_t ideal_enter(struct ideal *ideal, const struct edge *edge);
void ideal_leave(struct ideal *ideal, const struct edge *edge, const struct needs *needs);

// Writes `ideal_run`, if the job was one MPI program that was recorded without a break.
void ideal_store(const struct ideal *ideal);
