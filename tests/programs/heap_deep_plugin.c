// A library that is opened with RTLD_DEEPBIND, so that its calls of free go straight to the C
// library, while strdup's of malloc do not. Built once as that library and once as the program.
#define _GNU_SOURCE 1
#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>

static char *volatile kept;

void copy_and_free(const char *text)
{
    for (int i = 0; i < 100000; i++)
        free(kept = strdup(text));
}

int main(int argc, char **argv)
{
    void *library = argc > 1 ? dlopen(argv[1], RTLD_NOW | RTLD_DEEPBIND) : NULL;
    void (*run)(const char *) = library ? dlsym(library, "copy_and_free") : NULL;
    if (run)
        run("nine byte");
    return !run;
}
