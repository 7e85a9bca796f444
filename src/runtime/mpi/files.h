// Which file an MPI-IO call is about.
#pragma once

#include "runtime/mpi/intercept.h"

mpi_handler mpi_file_open, mpi_file_close, mpi_file_delete, mpi_file_read_begin, mpi_file_read_end;

// A text's id, or 0. Only for a call that will be measured.
uint32_t mpi_file_of(const struct mpi_visit *visit);
