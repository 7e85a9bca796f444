#include "runtime/mpi/unseen.h"

void mpi_trace_resume(struct lane *lane)
{
    (void)lane;
}
