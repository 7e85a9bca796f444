// Passes the signals that assay gets on to the job, unless the job got them too.
//
// The job shares assay's process group, so that it has the terminal. A signal to the group, or to
// every process of a batch job, thus reaches it directly; and a second SIGINT makes mpirun abort at
// once. Nothing in a signal says how widely it was sent. So an idle process stands beside assay as
// a witness: a signal that it did not get was meant for assay alone.
#pragma once

#include "base/error.h"

#include <signal.h>
#include <stdbool.h>

// How things stood before assay changed them, for the job to start with.
struct signal_state {
    sigset_t mask;
    struct sigaction child_action;
};

// From here on no signal that can be caught ends this process. Gives a descriptor that is readable
// when one has come, SIGCHLD among them.
struct error *signals_hold(struct signal_state *before, int *descriptor);
void signals_restore(const struct signal_state *before);
// The next signal that has come, or 0. `sender` may be NULL.
int signals_next(int descriptor, pid_t *sender);
// Whether this signal is a request to end the job, and not one that the job was started to ignore.
bool signal_asks_to_end(int signal);

struct relay {
    struct signal_state before;
    int signals;
    int witness_socket;
    pid_t witness;
};

// Holds the signals. They stay held after deinit, which is needed even if this fails.
struct error *relay_init(struct relay *relay);
void relay_deinit(struct relay *relay);
// Call it once the job has started. Without a witness, every signal is passed on.
void relay_start_witness(struct relay *relay);

// Deals with all signals that have come. Returns one that asks the job to end, or 0.
int relay_pass_on(struct relay *relay, pid_t job);
