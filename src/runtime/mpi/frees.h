// One thread may free a datatype, communicator or window while another is in a call that uses it.
// MPI keeps it until that call returns, which is just when the probe would ask about it.
#pragma once

#include "runtime/mpi/intercept.h"

extern uint32_t mpi_free_count __attribute__((visibility("hidden")));

// Before the handle is freed. Waits for the questions that are being asked.
void mpi_frees_announce(word handle);

// Whether the call's handles may be asked about; if so, none is freed until mpi_frees_allow.
// `count_before` is mpi_free_count from before the call. Needed only with `mpi.is_threaded`.
bool mpi_frees_hold(const struct mpi_visit *visit, uint32_t count_before);
void mpi_frees_allow(void);
