#include "runtime/mpi/frees.h"

#include "runtime/recording.h"
#include "runtime/sys.h"

// A longer wait is for a thread that is gone, as after a fork.
enum { REMEMBERED = 256, MOST_WAITS = 20000 };

uint32_t mpi_free_count;
static uint32_t askers;

static struct {
    word handle;
    uint32_t number; // Which free it was, from 1. Written last.
} freed[REMEMBERED];

void mpi_frees_announce(word handle)
{
    if (!mpi.is_threaded)
        return;
    uint32_t number = __atomic_add_fetch(&mpi_free_count, 1, __ATOMIC_SEQ_CST);
    __atomic_store_n(&freed[number % REMEMBERED].handle, handle, __ATOMIC_RELAXED);
    __atomic_store_n(&freed[number % REMEMBERED].number, number, __ATOMIC_SEQ_CST);
    for (int i = 0; i < MOST_WAITS && __atomic_load_n(&askers, __ATOMIC_SEQ_CST); i++)
        SYS(sched_yield);
}

// A free that has its number but is not yet written down will wait for this thread.
static bool was_freed(const struct mpi_visit *visit, uint32_t number)
{
    if (__atomic_load_n(&freed[number % REMEMBERED].number, __ATOMIC_SEQ_CST) != number)
        return false;
    word handle = __atomic_load_n(&freed[number % REMEMBERED].handle, __ATOMIC_RELAXED);
    for (int i = 0; i < visit->row->argument_count; i++)
        if (mpi_handle(visit->arguments[i]) == handle)
            return true;
    return false;
}

bool mpi_frees_hold(const struct mpi_visit *visit, uint32_t count_before)
{
    __atomic_add_fetch(&askers, 1, __ATOMIC_SEQ_CST);
    uint32_t count = __atomic_load_n(&mpi_free_count, __ATOMIC_SEQ_CST);
    bool is_safe = count - count_before < REMEMBERED / 2;
    for (uint32_t number = count; is_safe && number != count_before; number--)
        is_safe = !was_freed(visit, number);
    if (is_safe)
        return true;
    mpi_frees_allow();
    if (recording.process)
        __atomic_add_fetch(&recording.process->mpi_uncounted_calls, 1, __ATOMIC_RELAXED);
    return false;
}

void mpi_frees_allow(void)
{
    __atomic_sub_fetch(&askers, 1, __ATOMIC_RELEASE);
}
