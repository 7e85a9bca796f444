// What is remembered of a request between the call that makes it and the one that completes it.
//
// MPI lets one thread at a time start, complete or free a request, so the note belongs to whichever
// thread holds the handle, and needs no lock.
#pragma once

#include "runtime/mpi/traffic.h"

struct mpi_request {
    struct raw_cost *receiver;   // The call that is owed the bytes that arrive, or NULL.
    struct mpi_traffic at_start; // Of a persistent request.
    bool is_persistent;
};

// Or NULL, if the handle never had anything to remember.
struct mpi_request *mpi_request_find(word handle);

void mpi_request_posted(word handle, struct raw_cost *receiver);
void mpi_request_prepared(word handle, const struct mpi_traffic *traffic);

// A request has completed with this status.
void mpi_request_credit(struct call call, struct raw_cost *receiver, const void *status);

mpi_handler mpi_start, mpi_startall, mpi_request_free;
