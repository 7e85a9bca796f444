// A trace that a test writes by hand. Rank N is process N + 1, and communicator 1 is the world.
#pragma once

#include "trace/analysis.h"
#include "trace/tape.h"

#define AUTO_MADE_TRACE AUTO(made_trace_deinit)

enum { WORLD = 1 };

struct made_trace {
    struct store *run;
    struct store *unlinked;
    int threads_per_rank;
    VECTOR(struct tape_writer) tapes;
    struct numbering sites;
};

// Thread T of rank R is R * threads_per_rank + T. All are known from 0 to `end_ns`, on one clock
// and host; change the rows of `run` for more.
void made_trace_init(struct made_trace *made, int rank_count, int threads_per_rank, int64_t end_ns);
void made_trace_deinit(struct made_trace *made);

// The site of a call path such as "main;solve;MPI_Recv", with an operation's kind such as
// "mpi_collective", or "compute" for samples.
uint32_t made_site(struct made_trace *made, const char *functions, const char *kind);

// Each thread's events must come in order of time.
void made_event(struct made_trace *made, uint32_t thread, struct event event);

// MADE_CALL(&made, thread, site, enter_ns, leave_ns, {PART_SEND, .communicator = WORLD, .peer = 1})
#define MADE_CALL(made, thread, its_site, enter, leave, ...)                              \
    made_event(made, thread,                                                              \
               (struct event){EVENT_CALL, .site = (its_site), .enter_ns = (enter),        \
                              .leave_ns = (leave), .parts = (struct part[]){__VA_ARGS__}, \
                              .part_count = COUNT_OF(((struct part[]){__VA_ARGS__}))})

// Ends the tapes, so that they can be read from `unlinked`.
void made_trace_close(struct made_trace *made);
// Ends them, and analyses them into `run`.
void made_trace_analyse(struct made_trace *made);
// The first column of the first row that a query of `run` gives; NAN if there is none.
double made_figure(struct made_trace *made, const char *sql);
