// Two ranks move known sizes in each way. Those of messages are the edges of the histogram's rows.
#include <mpi.h>

static char out[1 << 16], in[1 << 16];

static void exchange(int other)
{
    static const int sizes[] = {0, 1, 2, 3, 4, 5, 1024, 1025};
    for (unsigned i = 0; i < sizeof sizes / sizeof *sizes; i++)
        MPI_Sendrecv(out, sizes[i], MPI_BYTE, other, 0, in, sizeof in, MPI_BYTE, other, 0,
                     MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    MPI_Send(out, 9, MPI_BYTE, MPI_PROC_NULL, 0, MPI_COMM_WORLD);
    MPI_Request request;
    MPI_Send_init(out, 100, MPI_BYTE, other, 0, MPI_COMM_WORLD, &request);
    for (int i = 0; i < 3; i++) {
        MPI_Start(&request);
        MPI_Recv(in, 100, MPI_BYTE, other, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        MPI_Wait(&request, MPI_STATUS_IGNORE); // NOLINT(clang-analyzer-optin.mpi.MPI-Checker)
    }
    MPI_Request_free(&request);
}

static void access_window(int other)
{
    MPI_Win window;
    char *base;
    MPI_Win_allocate(4096, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &base, &window);
    MPI_Win_fence(0, window);
    MPI_Put(out, 16, MPI_BYTE, other, 0, 16, MPI_BYTE, window);
    MPI_Get(in, 500, MPI_BYTE, other, 16, 500, MPI_BYTE, window);
    MPI_Win_fence(0, window);
    MPI_Win_free(&window);
}

static void use_file(MPI_Offset rank)
{
    MPI_File file;
    MPI_Request request;
    MPI_File_open(MPI_COMM_WORLD, "data", MPI_MODE_CREATE | MPI_MODE_RDWR, MPI_INFO_NULL, &file);
    MPI_File_write_at_all(file, rank * 40000, out, 40000, MPI_BYTE, MPI_STATUS_IGNORE);
    MPI_File_iread_at(file, rank * 40000, in, 20000, MPI_BYTE, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE); // NOLINT(clang-analyzer-optin.mpi.MPI-Checker)
    MPI_File_close(&file);
}

int main(int argc, char **argv)
{
    int rank;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    exchange(1 - rank);
    MPI_Barrier(MPI_COMM_WORLD);
    MPI_Bcast(out, 8, MPI_BYTE, 0, MPI_COMM_WORLD);
    MPI_Allgather(out, 32, MPI_BYTE, in, 32, MPI_BYTE, MPI_COMM_WORLD);
    access_window(1 - rank);
    use_file(rank);
    MPI_Finalize();
    return 0;
}
