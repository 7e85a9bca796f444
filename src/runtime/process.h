// The beginning and the end of a program image.
#pragma once

#include "record/process.h"

// Notes how the process is about to end. Recording goes on until it has. Gives the record's header,
// or NULL if this process has none.
struct raw_process *process_end(enum raw_ending ending, int code);
