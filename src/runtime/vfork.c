// A child made by vfork or clone(CLONE_VM) runs in its parent's memory, with its parent's
// thread-local variables. While there is one, that thread's calls cannot be told from the child's
// and are not timed.
#include "runtime/lane.h"
#include "runtime/thread.h"

#include <sched.h>

static __thread bool timed_before_vfork;
static __thread void *vfork_return;

static bool stop_timing(void)
{
    struct lane *lane = this_thread.lane;
    this_thread.was_seen = true;
    return lane && __atomic_exchange_n(&lane->times_calls, false, __ATOMIC_RELAXED);
}

// The wrapper of vfork is in arch/, and calls these two. This one gives the next vfork.
void *vfork_enter(void *return_address)
{
    vfork_return = return_address;
    timed_before_vfork = stop_timing();
    return NEXT(vfork);
}

// Gives the address to return to.
void *vfork_leave(int result)
{
    this_thread.is_vfork_child = result == 0;
    if (result && timed_before_vfork)
        this_thread.lane->times_calls = true;
    return vfork_return;
}

WRAPPER(int, clone, word routine, word stack, int flags, word argument, word parent_id, word tls,
        word child_id)
{
    bool was_timing = (flags & (CLONE_VM | CLONE_SETTLS)) == CLONE_VM && stop_timing();
    int result = FORWARD(int, clone, routine, stack, flags, argument, parent_id, tls, child_id);
    if (was_timing && (result < 0 || flags & CLONE_VFORK))
        this_thread.lane->times_calls = true;
    else if (was_timing)
        __atomic_add_fetch(&recording.process->lost_threads, 1, __ATOMIC_RELAXED);
    return result;
}
