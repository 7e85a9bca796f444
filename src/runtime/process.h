// The beginning and the end of a program image.
#pragma once

#include "record/process.h"

// Notes how the process is about to end. Recording goes on until it has. Gives the record's header,
// or NULL if this process has none.
struct raw_process *process_end(enum raw_ending ending, int code);

// Settles whether call paths are recorded, once the rank is known. Until then, -1, they are.
void process_choose_detail(int rank);
