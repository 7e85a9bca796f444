// Where in the record a thread's time in a region goes. Each is for a thread that has claimed its
// lane, and gives NULL if there is no room.
#pragma once

#include "runtime/lane.h"

// For the timed call that the thread has just begun at `frame`.
const struct opener *opener_find(struct lane *lane, const struct opener *outer, void *const *frame,
                                 const void *body);

struct raw_team_part *part_of_member(struct lane *lane, const struct opener *opener,
                                     uint32_t team_size, uint32_t number);
// `maker` is the return address of the call that made the task.
struct raw_team_part *part_of_task(struct lane *lane, const struct raw_team_part *member,
                                   const void *maker);
