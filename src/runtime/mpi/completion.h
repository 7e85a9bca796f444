// MPI_Wait, MPI_Test and their kin: they credit what arrived to the calls that asked for it.
#pragma once

#include "runtime/mpi/intercept.h"

mpi_handler mpi_wait, mpi_test, mpi_waitany, mpi_testany, mpi_waitall, mpi_testall, mpi_some;
