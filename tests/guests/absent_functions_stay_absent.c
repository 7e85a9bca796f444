// Relies on weak references and dlsym to tell what this C library has, which was less in 2.28.
// build: cc -O2 -g -Wall -Wextra -fPIC "$SRC" -o "$OUT" -ldl
// run: "$OUT"
#define _GNU_SOURCE
#include "guest.h"

#include <dlfcn.h>
#include <pthread.h>

#pragma weak pthread_create

int main(void)
{
    void *libc = dlopen("libc.so.6", RTLD_NOW);
    check(!pthread_create == !dlsym(libc, "pthread_create"), "pthread_create");
    const char *names[] = {"close_range", "closefrom", "execveat", "sem_clockwait", "stat"};
    for (size_t i = 0; i < sizeof names / sizeof *names; i++)
        check(!dlsym(RTLD_DEFAULT, names[i]) == !dlsym(libc, names[i]), names[i]);
    burn(200);
    puts("ok");
}
