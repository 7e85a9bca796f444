// The families of names that --events takes. Each is looked up in lower case.
#pragma once

#include "base/vector.h"
#include "record/counters.h"

#define AUTO_EVENT_NAMES AUTO(event_names_deinit)

enum { MOST_TERMS = 4 };

// A weighted sum of counters.
struct counter_event {
    char *name; // In its usual spelling, for the caller to free.
    size_t count;
    struct counter_order counters[MOST_TERMS];
};

struct event_names {
    VECTOR(char *) all;
};

// event_generic.c: perf's names, which the kernel suits to each CPU.
bool event_find_generic(const char *name, struct counter_event *out);
void event_list_generic(struct event_names *out);

// event_presets.c: PAPI's.
bool event_find_preset(const char *name, struct counter_event *out);
void event_list_presets(struct event_names *out);

// event_native.c: libpfm4's. One of another CPU than this is found too, with an obstacle.
bool event_has_libpfm(void);
bool event_find_native(const char *name, struct counter_order *out);
// Lists those that `name` may have been meant for.
void event_list_native(const char *name, struct event_names *out);

static inline struct counter_order *event_add_counter(struct counter_event *event, uint64_t type,
                                                      uint64_t config)
{
    struct counter_order *counter = &event->counters[event->count++];
    *counter =
        (struct counter_order){.type = type, .config = config, .scope = SCOPE_USER, .weight = 1};
    return counter;
}

static inline void event_names_deinit(struct event_names *names)
{
    VECTOR_EACH (name, &names->all)
        free(*name);
    free(names->all.items);
}
