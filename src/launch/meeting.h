// How the nodes of one job agree on a run, with nothing in common but the output folder.
//
// The first node creates the run and leaves a link, named by the job's key, to the run's folder.
#pragma once

#include "launch/plan.h"

// Joins the run of the live job that has this key, or creates it.
struct error *meeting_join(const struct plan *plan, uint64_t key, struct run *run);
// Removes the link to this folder of raw records, if there is one.
void meeting_end(const char *run_folder, uint64_t key);
