// A node's agent: it does for the job's processes all that a guest must not do itself.
//
// It has no loop of its own. Whoever hosts it waits, among other things, for its descriptor or its
// timeout, and then calls agent_step.
#pragma once

#include "base/error.h"
#include "record/agent.h"

#include <sys/types.h>

#define AUTO_AGENT AUTO(agent_release)

// Where processes record on the node, this is the most that the loss of the node can cost.
enum { AGENT_COPY_OUT_S = 5 };

struct agent;

struct agent_options {
    const char *run_folder; // Absolute.
    uint64_t secret;        // The job's.
    bool records_on_node;   // Even if the run's folder would do.
    void (*warn)(const char *message);
};

struct error *agent_create(const struct agent_options *options, struct agent **out);
void agent_release(struct agent **agent);

// Where the node's processes are to record.
const char *agent_folder(const struct agent *agent);
// For the host to fill in its own fields. They are written with the next records.
struct raw_agent *agent_head(struct agent *agent);
// A rank has just ended with this status, which may be RAW_STATUS_UNKNOWN.
void agent_note_status(struct agent *agent, int wait_status);
// A signal has asked the job to end. A kill may follow, so the first one has all saved.
void agent_note_signal(struct agent *agent, int signal);

int agent_descriptor(const struct agent *agent);
int agent_timeout_ms(const struct agent *agent);
void agent_step(struct agent *agent);

// Looks for processes that have started since the last step.
void agent_search(struct agent *agent);
// Whether this process, or with 0 any rank, is being watched and has not yet called exit.
bool agent_sees_running(struct agent *agent, pid_t pid);
// Looks at every process now, as before one is reaped.
void agent_look(struct agent *agent);
// Brings the run's folder up to date now, as when a kill is to be feared.
void agent_save(struct agent *agent);
// The last look and the last copy. After a failure it allows a moment for the processes that are
// being killed to end. Fails if records are left on the node.
struct error *agent_finish(struct agent *agent, bool job_failed);

// Copies out what a killed agent left on this node, if anything.
struct error *agent_rescue(const char *run_folder, uint64_t secret);
