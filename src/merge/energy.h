// What the nodes used.
#pragma once

#include "merge/job.h"

void energy_store(struct job *job, struct store *store);
