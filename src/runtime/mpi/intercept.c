#include "runtime/mpi/intercept.h"

#include "runtime/mpi/files.h"
#include "runtime/mpi/ranks.h"
#include "runtime/mpi/withdraw.h"
#include "runtime/mpi/world.h"

#include <errno.h>
#include <string.h>

// MPI_ERR_OTHER in most libraries, and an error in all.
enum { ERROR_WITHOUT_MPI = 16 };

static bool starts_mpi(const struct mpi_call *row)
{
    return row->handler == mpi_init || row->handler == mpi_session_init;
}

// MPI may be loaded late, and even be unloaded and loaded again somewhere else.
static void meet_library(const struct mpi_call *row)
{
    static bool has_met;
    static void *met_init;
    void *init = symbol_next_locked("MPI_Init");
    if (has_met && init == met_init)
        return;
    for (size_t i = 0; i < mpi_call_count; i++)
        for (int variant = 0; variant < MPI_VARIANT_COUNT; variant++)
            __atomic_store_n(&mpi_calls[i].next[variant], NULL, __ATOMIC_RELAXED);
    mpi_ranks_forget_all();
    mpi_identify();
    mpi_withdraw_missing();
    met_init = init;
    has_met = true;
    if (mpi.is_known && !starts_mpi(row))
        mpi_world_join(); // It was started past the wrappers, as through dlsym.
}

static void *find_variant(const char *name, enum mpi_variant variant)
{
    char symbol[64] = "P";
    size_t length = strlen(name);
    memcpy(symbol + 1, name, length + 1);
    if (variant & MPI_LARGE)
        memcpy(symbol + 1 + length, "_c", sizeof "_c");
    return symbol_next_locked(variant & MPI_SHIFTED ? symbol : symbol + 1);
}

__attribute__((cold, noinline)) static void *find_next(struct mpi_call *row,
                                                       enum mpi_variant variant)
{
    int program_errno = errno;
    void *next = find_variant(row->operation.name, variant);
    if (next)
        meet_library(row);
    if (!starts_mpi(row))
        __atomic_store_n(&row->next[variant], next, __ATOMIC_RELEASE);
    errno = program_errno;
    return next;
}

int mpi_intercept(struct mpi_call *row, enum mpi_variant variant, word *arguments,
                  void *const *frame)
{
    void *next = __atomic_load_n(&row->next[variant], __ATOMIC_ACQUIRE);
    if (UNLIKELY(!next))
        next = find_next(row, variant);
    if (UNLIKELY(!next))
        return mpi.is_known ? mpi.abi.err_unsupported : ERROR_WITHOUT_MPI;

    struct mpi_visit visit = {row, arguments, next, .is_large = variant & MPI_LARGE};
    if (UNLIKELY(!mpi.is_known))
        return row->handler == mpi_abort ? mpi_abort(&visit) : mpi_forward(&visit);
    if (UNLIKELY(row->operation.kind == RAW_MPI_IO) && call_is_wanted(frame))
        visit.file = mpi_file_of(&visit);
    visit.call = call_begin(&row->operation, visit.file, frame);
    int result = visit.call.lane || row->is_tracked ? row->handler(&visit) : mpi_forward(&visit);
    call_end(visit.call, result != 0);
    return result;
}
