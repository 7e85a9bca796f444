#include "runtime/mpi/providers.h"

#include "runtime/scopes.h"
#include "runtime/wrapper.h"

static struct mpi_provider provider_of(void *function)
{
    struct object real = scope_object_at(symbol_first_locked("PMPI_Init"));
    return (struct mpi_provider){.function = function,
                                 .is_for_all = function && scope_is_initial(function),
                                 .is_real = scope_has(function, real)};
}

struct mpi_provider mpi_provider_for(const void *caller, const char *name)
{
    struct mpi_provider next = provider_of(symbol_next_locked(name));
    // The caller may even be the runtime itself, when a profiling layer ends in a tail call.
    if (!next.function || next.is_for_all || scope_is_initial(caller))
        return next;
    void *function = scope_symbol(caller, name);
    if (!function || function == next.function)
        return next;
    // A profiling layer that was loaded with RTLD_GLOBAL is in no scope but comes first.
    struct mpi_provider own = provider_of(function);
    return own.is_real && next.is_real ? next : own;
}
