// Which definition of an MPI function a caller would reach without the runtime.
//
// That is the next one, unless libraries loaded with RTLD_LOCAL bring more than one, as when Python
// imports both mpi4py and a serial solver that has stubs for MPI.
#pragma once

#include <stdbool.h>

struct mpi_provider {
    void *function; // Or NULL.
    // It is in the first library that has PMPI_Init, or in a profiling layer that is linked to
    // that.
    bool is_for_all; // It is every caller's, for the life of the process.
    bool is_real;
};

// Takes the loader's lock.
struct mpi_provider mpi_provider_for(const void *caller, const char *name);
