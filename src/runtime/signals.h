// Keeps the sampling signal and its stack out of the program's sight.
#pragma once

#include <stdbool.h>
#include <ucontext.h>

// glibc keeps this signal for itself, to make setuid act on all threads. It lets no program catch,
// ignore or block it, leaves it out of sigfillset, and does not count it among the real-time
// signals. So nothing has to be wrapped to hide it, and the program loses no signal of its own.
enum { SAMPLE_SIGNAL = 33 };

// Installs the handler and unblocks the signal in this thread. glibc puts its own handler in place
// when the first thread is made; from the next call on, its signals are passed to that.
void signals_claim(void (*on_sample)(const ucontext_t *context));
void signals_reclaim(void);

// Lets samples run on the lane's stack, unless the program has given the thread one of its own.
void signals_lend_stack(void *stack);
// False if the thread is running on it.
bool signals_take_back_stack(void);
