// Relies on each OpenMP construct giving its result, with libgomp and with LLVM's runtime.
// build: cc -O2 -g -fopenmp "$SRC" -o "$OUT" && clang -O2 -g -fopenmp "$SRC" -o "$OUT.llvm" -latomic
// run: env OMP_NUM_THREADS=3 OMP_CANCELLATION=true OMP_WAIT_POLICY=passive sh -c '"$OUT.llvm" >/dev/null && "$OUT"'
#include "guest.h"

#include <omp.h>
#include <sys/wait.h>
#include <unistd.h>

enum { COUNT = 100, SUM = COUNT * (COUNT - 1) / 2 };

#define PRAGMA(text) _Pragma(#text)
#define CHECK_LOOP(...)                    \
    do {                                   \
        int sum = 0;                       \
        PRAGMA(omp __VA_ARGS__)            \
        for (int i = 0; i < COUNT; i++)    \
            __sync_fetch_and_add(&sum, i); \
        check(sum == SUM, #__VA_ARGS__);   \
    } while (0)

static void loops(void)
{
    CHECK_LOOP(parallel for schedule(dynamic, 3));
    CHECK_LOOP(parallel for schedule(monotonic : dynamic));
    CHECK_LOOP(parallel for schedule(guided));
    CHECK_LOOP(parallel for schedule(monotonic : guided));
    CHECK_LOOP(parallel for schedule(runtime));
    CHECK_LOOP(parallel for schedule(monotonic : runtime));
    CHECK_LOOP(parallel for schedule(nonmonotonic : runtime));
    CHECK_LOOP(parallel for if (0));
    CHECK_LOOP(parallel master taskloop grainsize(7) shared(sum));
    CHECK_LOOP(teams distribute parallel for num_teams(2));
}

static void waits(void)
{
    int next = 0, copies = 0;
    long double wide = 0;
    omp_nest_lock_t lock;
    omp_init_nest_lock(&lock);
#pragma omp parallel num_threads(3)
    {
        int value = 0;
#pragma omp single copyprivate(value)
        value = 5;
#pragma omp for ordered schedule(dynamic)
        for (int i = 0; i < COUNT; i++) {
#pragma omp ordered
            check(next++ == i, "ordered");
        }
#pragma omp atomic
        wide += 1;
        omp_set_nest_lock(&lock);
        omp_set_nest_lock(&lock);
        copies += value;
        omp_unset_nest_lock(&lock);
        omp_unset_nest_lock(&lock);
    }
    check(copies == 15 && wide == 3, "copyprivate, atomic or a lock");
}

// Deeper than a tool may care to follow.
static int chain(int length)
{
    int rest = 0;
    if (!length)
        return 0;
#pragma omp task shared(rest)
    rest = chain(length - 1);
#pragma omp taskwait
    return rest + 1;
}

static void tasks(void)
{
    int sum = 0, length = 0;
#pragma omp parallel reduction(task, + : sum)
#pragma omp single
    {
        for (int i = 0; i < COUNT; i++) {
#pragma omp task in_reduction(+ : sum)
            sum += i;
        }
#pragma omp task depend(out : length)
        length = chain(300);
#pragma omp task depend(inout : length)
        length++;
    }
    check(sum == SUM && length == 301, "tasks");
}

#ifndef __clang__
void GOMP_parallel_start(void (*body)(void *), void *data, unsigned size);
void GOMP_parallel_end(void);

static void add_number(void *sum)
{
    __sync_fetch_and_add((int *)sum, 1 + omp_get_thread_num());
}

// As GCC compiled a region before 4.9.
__attribute__((constructor)) static void old_region(void)
{
    int sum = 0;
    GOMP_parallel_start(add_number, &sum, 3);
    add_number(&sum);
    GOMP_parallel_end();
    check(sum == 6, "GOMP_parallel_start");
}
#endif

static void cancel(void)
{
    int passed = 0;
#pragma omp parallel
    {
        if (omp_get_thread_num() == 1) {
#pragma omp cancel parallel
        }
#pragma omp barrier
        __sync_fetch_and_add(&passed, 1);
    }
    check(!passed, "cancel");
}

// libgomp's threads are lost in the child, so there it can only run a team of one.
static void fork_and_go_on(void)
{
    int status = -1;
    pid_t child = fork();
    if (!child) {
        CHECK_LOOP(parallel for num_threads(1));
        _exit(0);
    }
    check(waitpid(child, &status, 0) == child && !status, "fork");
}

int main(void)
{
    loops();
    waits();
    tasks();
    cancel();
    fork_and_go_on();
    burn(40);
#pragma omp parallel
    {
#pragma omp barrier
        if (omp_get_thread_num() == 0) {
            puts("ok");
            exit(0);
        }
    }
    return 1;
}
