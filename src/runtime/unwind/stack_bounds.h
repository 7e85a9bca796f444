#pragma once

#include <stdbool.h>
#include <stdint.h>

// Where a thread's own stack lies. From a stack pointer within it up to `high`, all can be read.
// Both are 0 if that is not known.
struct stack_bounds {
    uintptr_t low;
    uintptr_t high;
};

static inline bool stack_holds(struct stack_bounds stack, uintptr_t address)
{
    return address - stack.low < stack.high - stack.low;
}
