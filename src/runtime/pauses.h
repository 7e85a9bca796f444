// Stopping and starting the recording of the whole process, from any thread. Neither nests.
#pragma once

#include <stdint.h>

void pauses_begin(void);
void pauses_end(void);
// When the latest pause began, or 0.
uint64_t pauses_last_begin_ns(void);
