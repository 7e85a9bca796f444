// The beginning and the end of a program image.
#pragma once

#include "record/process.h"

// Notes how the process is about to end. Recording goes on until it has. Gives the record's header,
// or NULL if this process has none.
struct raw_process *process_end(enum raw_ending ending, int code);

// Settles whether call paths are recorded, once the rank is known. Until then, -1, they are.
void process_choose_detail(int rank);

// Begins to record if the runtime's constructor has not run yet. Before glibc 2.34, libpthread
// takes its place at the front, and it then comes after those of the program's libraries.
void process_start_early(void);
