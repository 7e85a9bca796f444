// What each call gives from the caller's buffers and gets into them. A rule serves all the forms of
// its call, which agree in their first arguments. docs/mpi.md has the same in words.
#pragma once

#include "runtime/mpi/traffic.h"

// transfers.c
mpi_rule rule_send, rule_receive, rule_sendrecv, rule_sendrecv_replace, rule_awaited;
mpi_rule rule_partitioned_send, rule_partitioned_receive;
mpi_rule rule_put, rule_get, rule_get_accumulate, rule_fetch_and_op, rule_compare_and_swap;
mpi_rule rule_write, rule_write_at;

// collectives.c
mpi_rule rule_bcast, rule_gather, rule_gatherv, rule_scatter, rule_scatterv, rule_reduce;
mpi_rule rule_allreduce, rule_exscan, rule_reduce_scatter, rule_reduce_scatter_block;
mpi_rule rule_allgather, rule_allgatherv, rule_alltoall, rule_alltoallv, rule_alltoallw;
mpi_rule rule_neighbor_allgather, rule_neighbor_allgatherv, rule_neighbor_alltoall;
mpi_rule rule_neighbor_alltoallv, rule_neighbor_alltoallw;
