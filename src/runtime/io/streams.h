#pragma once

#include <stdbool.h>

// Begins to measure what FILE streams read and write. False if this C library does not allow it.
bool streams_start(void);
