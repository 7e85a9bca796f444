// The runtime's one lock, for the rare changes to what threads share: a new page, text, module or
// lane. It nests. Its holder has all signals blocked and calls nothing but the kernel, so it can be
// neither left half-way nor part of a deadlock.
#pragma once

#include <stdbool.h>

// Always succeeds, but in the sampler's handler, which gives up rather than wait.
bool lock_take(void);
void lock_release(void);

// In the child of a fork, where the holder may no longer exist.
void lock_reset(void);
