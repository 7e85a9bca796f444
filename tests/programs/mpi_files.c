// Every way to write and read through MPI-IO, on two files in turn.
#include "mpi_ledger.h"

#define NOWHERE MPI_STATUS_IGNORE

enum { SHARE_BYTES = 1024 };
static int data[64];
static MPI_Request request;

static void write_all_ways(MPI_File file, MPI_Offset at)
{
    DO_C(0, 4, MPI_File_write_shared, file, data, 1, MPI_INT, NOWHERE);
    DO_C(0, 8, MPI_File_write_ordered, file, data, 2, MPI_INT, NOWHERE);
    DO(0, 0, MPI_File_seek, file, at, MPI_SEEK_SET);
    DO_C(0, 12, MPI_File_write, file, data, 3, MPI_INT, NOWHERE);
    DO_C(0, 16, MPI_File_write_all, file, data, 4, MPI_INT, NOWHERE);
    DO_C(0, 20, MPI_File_write_at, file, at, data, 5, MPI_INT, NOWHERE);
    DO_C(0, 24, MPI_File_write_at_all, file, at, data, 6, MPI_INT, NOWHERE);
    DO_C(0, 28, MPI_File_write_at_all_begin, file, at, data, 7, MPI_INT);
    DO(0, 0, MPI_File_write_at_all_end, file, data, NOWHERE);
    DO_C(0, 32, MPI_File_iwrite_at, file, at, data, 8, MPI_INT, &request);
    ledger_file = "-";
    WAIT(&request);
}

static void read_all_ways(MPI_File file, MPI_Offset at)
{
    DO(0, 0, MPI_File_seek_shared, file, 0, MPI_SEEK_SET);
    DO_C(4, 0, MPI_File_read_shared, file, data, 1, MPI_INT, NOWHERE);
    DO_C(8, 0, MPI_File_read_ordered, file, data, 2, MPI_INT, NOWHERE);
    DO_C(12, 0, MPI_File_read, file, data, 3, MPI_INT, NOWHERE);
    DO_C(16, 0, MPI_File_read_all, file, data, 4, MPI_INT, NOWHERE);
    DO_C(24, 0, MPI_File_read_at_all, file, at, data, 6, MPI_INT, NOWHERE);
    DO_C(28, 0, MPI_File_read_at_all_begin, file, at, data, 7, MPI_INT);
    DO(0, 0, MPI_File_read_at_all_end, file, data, NOWHERE);
    DO_C(36, 0, MPI_File_read_all_begin, file, data, 9, MPI_INT);
    DO(0, 0, MPI_File_read_all_end, file, data, NOWHERE);
    // The file ends before the buffer does.
    DO_C(20, 0, MPI_File_read_at, file, (size + 1) * SHARE_BYTES - 20, data, 64, MPI_INT, NOWHERE);
    MPI_Request requests[2];
    DO_C(32, 0, MPI_File_iread_at, file, at, data, 8, MPI_INT, &requests[0]);
    DO_C(40, 0, MPI_File_iread_at_all, file, at, data + 8, 10, MPI_INT, &requests[1]);
    ledger_file = "-";
    DO(0, 0, MPI_Waitall, 2, requests, MPI_STATUSES_IGNORE);
}

static void use_file(const char *given_name, const char *name)
{
    MPI_File file;
    ledger_file = name;
    DO(0, 0, MPI_File_open, MPI_COMM_WORLD, given_name, MPI_MODE_CREATE | MPI_MODE_RDWR,
       MPI_INFO_NULL, &file);
    DO(0, 0, MPI_File_set_size, file, (size + 1) * SHARE_BYTES);
    write_all_ways(file, (rank + 1) * SHARE_BYTES);
    ledger_file = name;
    DO(0, 0, MPI_File_sync, file);
    read_all_ways(file, (rank + 1) * SHARE_BYTES);
    ledger_file = name;
    DO(0, 0, MPI_File_close, &file);
    if (rank == 0)
        DO(0, 0, MPI_File_delete, given_name, MPI_INFO_NULL);
    ledger_file = "-";
}

int main(void)
{
    ledger_start();
    use_file("first.dat", "first.dat");
#ifdef OPEN_MPI
    use_file("second.dat", "second.dat");
#else
    use_file("ufs:second.dat", "second.dat");
#endif
    return ledger_finish();
}
