// The runtime's side of record/node.h.
#pragma once

#include "record/settings.h"

// Puts this node's folder into `settings`, starting the node's agent if that is needed, and calls
// `start_record` unless there is nowhere to record. Only while the process has one thread.
void node_start(struct settings *settings, char *const *environment, void (*start_record)(void));

// Whether the agent may be killed as soon as this process has ended.
bool node_is_remote(void);
// If so, waits a few seconds at most for it to take the record off the node.
void node_hand_over(void);
