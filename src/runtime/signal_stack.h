// Samples run on an alternate stack, so that they take nothing from a stack that is nearly full.
// A thread can have only one. The runtime lends its own to a thread that has none, and hides it.
#pragma once

#include <stdbool.h>

// A handler of the program's runs here only if it interrupts a coroutine.
enum { SIGNAL_STACK_BYTES = 128 << 10 };

// For the calling thread.
void signal_stack_lend(void *stack);
// False if the thread is running on it.
bool signal_stack_take_back(void);
// Whether the thread is running on an alternate stack, anyone's.
bool signal_stack_is_in_use(void);
