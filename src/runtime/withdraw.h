// Programs find out what their MPI or C library offers through weak references or dlsym, as mpi4py
// does for MPI_Send_c. The runtime's wrappers would make them believe in every function.
#pragma once

// Makes each wrapper that has nothing to forward to look absent. It runs when the process starts,
// and is to be called again when an MPI is first used. Takes the loader's lock.
void withdraw_missing(void);
