// Samples run on an alternate stack of the runtime's, so that they take nothing from a stack that
// is nearly full, and never touch one that the program keeps for crashes. A thread can have only
// one. So the program's is only remembered, and its handlers are moved to where they would run
// alone.
#pragma once

#include <stdbool.h>
#include <stdint.h>

// A handler of the program's stays here if its own place is too small or is not known to be safe,
// or if its signal comes at the same instant as that of an SA_ONSTACK handler.
enum { SIGNAL_STACK_BYTES = 512 << 10 };

// For the calling thread.
void signal_stack_lend(void *stack);
// False if the thread is running on it.
bool signal_stack_take_back(void);
// Whether the thread is running on the alternate stack that the kernel knows of.
bool signal_stack_is_in_use(void);
// Whether the address is on the program's alternate stack, which the kernel does not know of.
bool signal_stack_is_programs(uintptr_t address);
