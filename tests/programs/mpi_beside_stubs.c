// A program that loads plugins with RTLD_LOCAL and has them work in turns. One plugin (-DPARALLEL)
// uses MPI through a profiling layer (-DLAYER); the other (-DSERIAL) uses stubs of the same names,
// from a library of its own (-DSTUBS).
#if defined(LAYER)
#include <mpi.h>

int calls_seen;

int MPI_Allreduce(const void *in, void *out, int count, MPI_Datatype type, MPI_Op op, MPI_Comm comm)
{
    calls_seen++;
    return PMPI_Allreduce(in, out, count, type, op, comm);
}
#elif defined(PARALLEL)
#include "mpi_ledger.h"

extern int calls_seen;

int start(void)
{
    ledger_start();
    return 0;
}

int step(void)
{
    int sum;
    DO(4, 4, MPI_Allreduce, &rank, &sum, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    return sum != 1;
}

int finish(void)
{
    return ledger_finish() || calls_seen != 2;
}
#elif defined(STUBS) || defined(SERIAL)
enum { FROM_STUB = 77 };
int MPI_Init(void), MPI_Allreduce(void), MPI_Finalize(void);

#ifdef STUBS
#define USE(name, function) \
    int function(void)      \
    {                       \
        return FROM_STUB;   \
    }
#else
#define USE(name, function)             \
    int name(void)                      \
    {                                   \
        return function() != FROM_STUB; \
    }
#endif
USE(start, MPI_Init)
USE(step, MPI_Allreduce)
USE(finish, MPI_Finalize)
#else
#include <dlfcn.h>

int main(int argc, char **argv)
{
    const char *const stages[] = {"start", "step", "step", "finish"};
    for (int stage = 0; stage < 4; stage++) {
        for (int i = 1; i < argc; i++) {
            void *plugin = dlopen(argv[i], RTLD_NOW | RTLD_LOCAL);
            if (!plugin || ((int (*)(void))dlsym(plugin, stages[stage]))() != 0)
                return 1;
        }
    }
}
#endif
