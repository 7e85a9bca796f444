// What happens in an OpenMP program, whichever runtime tells of it. Each function is for the
// calling thread, and does nothing where that is not being measured. A `floor` is the stack pointer
// above which frames are not the region's or the task's own; 0 keeps the present one.
#pragma once

#include "runtime/lane.h"
#include "runtime/thread.h"

enum team_wait {
    WAIT_BARRIER,
    WAIT_TASKS,
    WAIT_TASK_GROUP,
    WAIT_CRITICAL,
    WAIT_ATOMIC,
    WAIT_ORDERED,
    WAIT_LOCK,
    WAIT_NEST_LOCK,
};

// NULL if the thread has no lane.
HOT struct nesting *team_nesting(void)
{
    struct lane *lane = lane_if_live(this_thread.lane);
    return lane ? &lane->nesting : NULL;
}

HOT void team_note(enum raw_openmp fact)
{
    if (UNLIKELY(!(recording.process->openmp & fact)))
        __atomic_or_fetch(&recording.process->openmp, fact, __ATOMIC_RELAXED);
}

// Thread 0 opens and closes a region, and in between each thread enters and leaves it.
// Gives NULL if the region is not measured; it is then not to be closed. `body` may be NULL.
struct team *team_open(void *const *frame, enum raw_openmp runtime, const void *body);
// A worker may be given NULL, for a region that is not measured. False if the thread is not in it.
bool team_enter(struct team *team, uint32_t size, uint32_t number, uintptr_t floor);
void team_leave(void);
void team_close(void);

// Whether the thread is starting a team. One that it makes then is a worker, and begins idle.
bool team_is_forking(void);
void team_begin_idle(void);

// The name of a construct's lock (waits/contention.h), from its address if it has one, or else 0.
HOT word team_lock_of(enum team_wait wait, word lock)
{
    struct nesting *nesting = wait == WAIT_ORDERED ? team_nesting() : NULL;
    if (nesting && nesting_top(nesting)->part)
        return (word)nesting_top(nesting)->member->team;
    return lock ? lock : (word)wait;
}

// The wait's path begins at the caller of the function whose frame this is.
// Only a wait that has begun is to be ended. `lock` is as for team_lock_of.
bool team_begin_wait(enum team_wait wait, word lock, void *const *frame);
void team_end_wait(bool passed_barrier);

// Only a task that has begun is to be ended. `maker` is the return address of the call that made
// it.
bool team_begin_task(const void *maker, bool is_resumed, uintptr_t floor);
void team_end_task(void);
