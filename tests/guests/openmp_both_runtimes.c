// Relies on symbol versions to keep clang's locks with LLVM's runtime while libgomp comes first.
// build: clang -O2 -g -fopenmp -fPIC -shared -DLIBRARY "$SRC" -o llvm.so && gcc -O2 -g -fopenmp "$SRC" -o "$OUT" -ldl
// run: env OMP_WAIT_POLICY=passive "$OUT"
#define _GNU_SOURCE
#include "guest.h"

#include <dlfcn.h>
#include <omp.h>

// A lock that one runtime has made means nothing to the other.
static int count_under_locks(void)
{
    omp_lock_t lock;
    omp_nest_lock_t nest_lock;
    omp_init_lock(&lock);
    omp_init_nest_lock(&nest_lock);
    int count = 0;
#pragma omp parallel for num_threads(2)
    for (int i = 0; i < 1000; i++) {
        omp_set_lock(&lock);
        omp_set_nest_lock(&nest_lock);
        count++;
        omp_unset_nest_lock(&nest_lock);
        omp_unset_lock(&lock);
    }
    return count;
}

#ifdef LIBRARY
int (*count_with_llvm)(void) = count_under_locks;
#else
int main(void)
{
    check(count_under_locks() == 1000, "libgomp's locks");
    void *plugin = dlopen("./llvm.so", RTLD_NOW);
    int (**count_with_llvm)(void) = plugin ? dlsym(plugin, "count_with_llvm") : NULL;
    check(count_with_llvm && (*count_with_llvm)() == 1000, "LLVM's locks");
    burn(40);
    puts("ok");
}
#endif
