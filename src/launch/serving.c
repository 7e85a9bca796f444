#include "launch/serving.h"

#include "launch/relay.h"

void watch_list_add(struct watch_list *list, int descriptor)
{
    *VECTOR_ADD(&list->events) = (struct pollfd){.fd = descriptor, .events = POLLIN};
}

void watch_list_deinit(struct watch_list *list)
{
    free(list->events.items);
}

void serving_wait(struct watch_list *list, struct agent *agent, int signals, int timeout_ms)
{
    watch_list_add(list, signals);
    watch_list_add(list, agent ? agent_descriptor(agent) : -1);
    poll(list->events.items, list->events.count, timeout_ms);
}

void serving_tend_agent(struct agent *agent, int signals)
{
    for (int signal; (signal = signals_next(signals, NULL));)
        if (agent && signal_asks_to_end(signal))
            agent_note_signal(agent, signal);
    if (agent)
        agent_step(agent);
}
