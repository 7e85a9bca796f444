// Relies on weak references and dlsym finding neither operator new nor another allocator's functions in a plain C program.
// build: cc -O2 -g -Wall -Wextra -pthread -fno-builtin -fPIC "$SRC" -o "$OUT" -ldl
// run: "$OUT"
#define _GNU_SOURCE
#include <dlfcn.h>

#include "guest.h"

// Libraries look for these to learn whether they run under C++, jemalloc or tcmalloc.
// clang-format off
#define EACH_NAME(DO) \
    DO(_Znwm) DO(_Znam) DO(_ZdlPv) DO(_ZdaPv) DO(_ZdlPvm) DO(_ZnwmRKSt9nothrow_t) \
    DO(_ZnwmSt11align_val_t) DO(_ZdlPvSt11align_val_t) DO(mallocx) DO(rallocx) DO(xallocx) \
    DO(dallocx) DO(sdallocx) DO(nallocx) DO(mallctl) DO(tc_malloc) DO(tc_free) DO(tc_new)
// clang-format on

#define DECLARE(name) extern void name(void) __attribute__((weak));
#define CHECK(name) check(!(name) && !dlsym(RTLD_DEFAULT, #name), #name " is there");

EACH_NAME(DECLARE)

int main(void)
{
    EACH_NAME(CHECK)
    burn(60);
    puts("ok");
}
