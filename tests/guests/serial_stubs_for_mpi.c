// Relies on its own serial stand-in for MPI, with no PMPI names and handles of its own, getting exactly its calls.
// build: cc -O2 -g -Wall -Wextra -pthread -DLIBRARY -shared -fPIC "$SRC" -o "$OUT.so" && cc -O2 -g -Wall -Wextra -pthread "$SRC" "$OUT.so" -o "$OUT"
// run: "$OUT"
#include <string.h>

#include "guest.h"

enum { WORLD = 0, SUM = 1, STUB_RESULT = 77 };
extern int stub_calls;
int MPI_Init(int *argc, char ***argv);
int MPI_Comm_rank(int comm, int *rank);
int MPI_Allreduce(const void *in, void *out, int count, int type_size, int operation, int comm);
int MPI_Wait(void *request, void *status);
int MPI_Finalize(void);
double MPI_Wtime(void);

#ifdef LIBRARY
int stub_calls;
int MPI_Init(int *argc, char ***argv)
{
    stub_calls++;
    return argc || argv;
}
int MPI_Comm_rank(int comm, int *rank)
{
    stub_calls++;
    *rank = 0;
    return comm;
}
int MPI_Allreduce(const void *in, void *out, int count, int type_size, int operation, int comm)
{
    stub_calls++;
    memcpy(out, in, (size_t)count * type_size);
    return operation != SUM || comm != WORLD;
}
int MPI_Wait(void *request, void *status)
{
    stub_calls++;
    return request || status ? 0 : STUB_RESULT;
}
int MPI_Finalize(void)
{
    stub_calls++;
    return 0;
}
double MPI_Wtime(void)
{
    return ++stub_calls + 0.5;
}
#else
int main(void)
{
    int rank = -1;
    check(!MPI_Init(NULL, NULL) && !MPI_Comm_rank(WORLD, &rank) && rank == 0,
          "the stubs did not start");
    for (int round = 0; round < 40; round++) {
        double in = round, out = -1;
        check(!MPI_Allreduce(&in, &out, 1, sizeof in, SUM, WORLD) && out == in,
              "MPI_Allreduce got other arguments");
        check(MPI_Wait(NULL, NULL) == STUB_RESULT,
              "MPI_Wait got other arguments, or its result changed");
        burn(10);
    }
    check(!MPI_Finalize() && MPI_Wtime() == 84.5,
          "the stubs got calls that the program did not make");
    puts("ok");
}
#endif
