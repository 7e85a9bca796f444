// The stage that follows each wait back to the rank and the code whose extra work caused it, and
// writes the table `wait_cause`. blame_evidence.h has the idea.
#pragma once

#include "trace/sweep.h"

struct blame;

struct blame *blame_create(const struct trace *trace);
void blame_destroy(struct blame *blame);
// Wants every edge, those of samples too. An event's wait must be there when it leaves.
void blame_see(struct blame *blame, const struct edge *edge);
// After the last edge.
void blame_write(struct blame *blame);
