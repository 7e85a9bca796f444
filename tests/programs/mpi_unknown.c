// With -DLIBRARY, an MPI that nobody has heard of; without, a program that uses it.
#include <stdio.h>

int MPI_Init(int *argc, char ***argv);
int MPI_Recv(void *buffer, int count, long type, int source, int tag, long comm, void *status);

#ifdef LIBRARY
int PMPI_Get_library_version(char *version, int *length)
{
    *length = sprintf(version, "Homespun \t MPI 0.1\nsecond line");
    return 0;
}

int PMPI_Init(int *argc, char ***argv)
{
    return argc || argv;
}

int MPI_Init(int *argc, char ***argv) __attribute__((alias("PMPI_Init")));

int MPI_Recv(void *buffer, int count, long type, int source, int tag, long comm, void *status)
{
    printf("%d %d %ld %d %d %ld %d\n", !buffer, count, type, source, tag, comm, !status);
    return 42;
}
#else
int main(void)
{
    return MPI_Init(NULL, NULL) != 0 || MPI_Recv(NULL, 2, 3, 4, 5, 6, NULL) != 42;
}
#endif
