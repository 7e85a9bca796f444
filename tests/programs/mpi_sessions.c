// A program of MPI 4 that never calls MPI_Init.
#include "mpi_ledger.h"

int main(void)
{
    MPI_Session session;
    MPI_Group group;
    MPI_Comm comm;
    MPI_Session_init(MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &session);
    MPI_Group_from_session_pset(session, "mpi://WORLD", &group);
    MPI_Comm_create_from_group(group, "test", MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &comm);
    MPI_Group_free(&group);
    ledger_open(comm);
    BOOK(0, 0, MPI_Session_init);
    BOOK(0, 0, MPI_Comm_create_from_group);
    int value = rank;
    DO(4, 4, MPI_Sendrecv_replace, &value, 1, MPI_INT, next, 0, previous, 0, comm,
       MPI_STATUS_IGNORE);
    ledger_pair(rank, next, 4);
    DO(0, 0, MPI_Comm_free, &comm);
    DO(0, 0, MPI_Session_finalize, &session);
    return fclose(ledger) != 0;
}
