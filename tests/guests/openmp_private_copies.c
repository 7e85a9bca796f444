// Relies on OpenMP being absent until plugins bring it, and on each reaching the copy of libgomp that the loader gives it.
// build: sed 's/libgomp\.so\.1/libgoms.so.1/' "$(cc -print-file-name=libgomp.so.1)" >libgoms.so.1 && cc -O2 -g -fopenmp -fPIC -DLIBRARY -c "$SRC" -o o.o && cc -shared -fopenmp o.o -o usual.so && cc -shared o.o ./libgoms.so.1 -Wl,-rpath,"$PWD" -o private.so && cp private.so late.so && cc -O2 -g -fPIC "$SRC" -o "$OUT" -ldl
// run: env OMP_WAIT_POLICY=passive "$OUT"
#define _GNU_SOURCE
#include "guest.h"

#include <dlfcn.h>

#ifdef LIBRARY
#include <omp.h>

int count_threads(void);

// A thread that asks the wrong copy is told that it is thread 0, and passes no barrier.
int count_threads(void)
{
    int seen = 0, sum = 0;
#pragma omp parallel num_threads(3)
    {
        __sync_fetch_and_or(&seen, 1 << omp_get_thread_num());
#pragma omp barrier
        __sync_fetch_and_add(&sum, seen == 7);
#pragma omp barrier
    }
    return sum;
}

void add_one(int *total);

// The section ends in a tail call. If that reaches the wrong copy, the section stays locked.
void add_one(int *total)
{
#pragma omp critical
    ++*total;
}

static omp_nest_lock_t lock;

int take(int by_trying);
void let_go(void);

int take(int by_trying)
{
    omp_init_nest_lock(&lock);
    if (by_trying)
        return omp_test_nest_lock(&lock) == 1;
    omp_set_nest_lock(&lock);
    return 1;
}

// A tail call too. LLVM's runtime dies of a lock that is libgomp's.
void let_go(void)
{
    omp_unset_nest_lock(&lock);
}
#else
__attribute__((weak)) void GOMP_parallel(void);
__attribute__((weak)) void omp_set_lock(void);

static void check_absent(void)
{
    const char *names[] = {"GOMP_parallel", "GOMP_barrier", "omp_set_lock", "ompt_start_tool"};
    for (size_t i = 0; i < sizeof names / sizeof *names; i++)
        check(!dlsym(RTLD_DEFAULT, names[i]), names[i]);
    check(!GOMP_parallel && !omp_set_lock, "a weak reference");
}

static void check_plugin(const char *path, int flags)
{
    void *plugin = dlopen(path, flags);
    int (*count_threads)(void) = plugin ? dlsym(plugin, "count_threads") : NULL;
    check(count_threads && count_threads() == 3, path);
    void (*add_one)(int *) = dlsym(plugin, "add_one");
    int total = 0;
    add_one(&total);
    add_one(&total);
    check(total == 2, path);
    int (*take)(int) = dlsym(plugin, "take");
    void (*let_go)(void) = dlsym(plugin, "let_go");
    for (int by_trying = 0; by_trying < 2; by_trying++) {
        check(take(by_trying), path);
        let_go();
    }
}

int main(void)
{
    check_absent();
    dlopen("libomp.so.5", RTLD_LAZY | RTLD_LOCAL); // If it is installed, it comes first.
    check_plugin("./usual.so", RTLD_LAZY | RTLD_LOCAL);
    check_plugin("./private.so", RTLD_LAZY | RTLD_LOCAL);
    check_absent();
    // From now on the usual copy comes first, even for a plugin that brings its own.
    check_plugin("./usual.so", RTLD_LAZY | RTLD_GLOBAL);
    check_plugin("./late.so", RTLD_LAZY | RTLD_LOCAL);
    burn(40);
    puts("ok");
}
#endif
