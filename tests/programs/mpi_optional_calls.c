// Prints which functions it believes that MPI has. Without -DWITH_MPI it is a serial program, which
// runs the same questions in each library that it is given.
#define _GNU_SOURCE // NOLINT
#include <dlfcn.h>
#include <stdio.h>

#define OPTIONAL(DO) DO(MPI_Barrier) DO(MPI_Send_c) DO(PMPI_Isendrecv) DO(MPI_Buffer_flush)
#define DECLARE(name) extern int name(void) __attribute__((weak));
OPTIONAL(DECLARE)

static void show_references(void)
{
#define SHOW(name) printf("%s is %s\n", #name, (name) ? "linked" : "null");
    OPTIONAL(SHOW)
}

#ifdef WITH_MPI
int MPI_Init(int *argc, char ***argv);
int MPI_Finalize(void);

int run(void)
{
    MPI_Init(NULL, NULL);
    show_references();
#define LOOK_UP(name) printf("%s is %s\n", #name, dlsym(RTLD_DEFAULT, #name) ? "found" : "absent");
    OPTIONAL(LOOK_UP)
    return MPI_Finalize();
}

int main(void)
{
    show_references();
    return run();
}
#else
int main(int argc, char **argv)
{
    show_references();
    if (argc < 2)
        return 0;
    void *library = dlopen(argv[1], RTLD_NOW | RTLD_LOCAL);
    int (*run)(void) = library ? (int (*)(void))dlsym(library, "run") : NULL;
    return run ? run() : 1;
}
#endif
