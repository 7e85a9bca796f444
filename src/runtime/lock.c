#include "runtime/lock.h"

#include "runtime/sys.h"
#include "runtime/thread.h"

#include <signal.h>

// Some tens of microseconds: longer than a holder needs, unless it has lost its CPU.
enum { SPINS = 2000 };

static bool is_held;

static bool spin_for_lock(void)
{
    for (int i = 0; i < SPINS; i++) {
        if (!__atomic_load_n(&is_held, __ATOMIC_RELAXED) &&
            !__atomic_exchange_n(&is_held, true, __ATOMIC_ACQUIRE))
            return true;
        arch_pause();
    }
    return false;
}

bool lock_take(void)
{
    if (this_thread.lock_depth) {
        this_thread.lock_depth++;
        return true;
    }
    if (this_thread.is_sampling) { // Its signals are blocked already.
        this_thread.lock_depth = spin_for_lock();
        return this_thread.lock_depth;
    }
    SYS(rt_sigprocmask, SIG_SETMASK, &(uint64_t){UINT64_MAX}, &this_thread.mask_before_lock,
        sizeof(uint64_t));
    while (!spin_for_lock())
        SYS(nanosleep,
            &(struct timespec){.tv_nsec = 50000}); // Lets a holder of lower priority run.
    this_thread.lock_depth = 1;
    return true;
}

void lock_release(void)
{
    if (--this_thread.lock_depth)
        return;
    __atomic_store_n(&is_held, false, __ATOMIC_RELEASE);
    if (!this_thread.is_sampling)
        SYS(rt_sigprocmask, SIG_SETMASK, &this_thread.mask_before_lock, NULL, sizeof(uint64_t));
}

void lock_reset(void)
{
    is_held = false;
}
