// The value of --events.
#pragma once

#include "base/error.h"
#include "record/counters.h"

// Adds the counters of the events that the list names, unless they are there already. An event that
// is known but cannot be counted here is no error: its counter carries the obstacle.
struct error *event_list_parse(const char *list, struct counter_orders *orders);
