// One turn of a process that runs a node's agent and also answers sockets.
#pragma once

#include "agent/agent.h"
#include "base/vector.h"

#include <poll.h>

struct watch_list {
    VECTOR(struct pollfd) events;
};

#define AUTO_WATCH_LIST AUTO(watch_list_deinit)

void watch_list_add(struct watch_list *list, int descriptor);
void watch_list_deinit(struct watch_list *list);

// For these two the agent may be NULL, and `signals` is from signals_hold.
// Waits until one of the list is readable, a signal has come, or the agent has news.
void serving_wait(struct watch_list *list, struct agent *agent, int signals, int timeout_ms);
// Tells the agent of the signals that have come, and lets it do what is due.
void serving_tend_agent(struct agent *agent, int signals);
