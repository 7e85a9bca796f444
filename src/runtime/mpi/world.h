// The start and the end of MPI, and this process's place in the job.
#pragma once

#include "runtime/mpi/intercept.h"

mpi_handler mpi_init, mpi_finalize, mpi_session_init, mpi_session_finalize, mpi_abort;

// Records the rank and size, if MPI is running.
void mpi_world_join(void);

// The group of all the job's ranks, for the caller to free. False if MPI is not running.
bool mpi_world_group(word *group);
