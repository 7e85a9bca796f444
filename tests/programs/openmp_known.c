// Parallel regions on two threads whose times are known. They wait for a clock and not for work, so
// a busy machine changes little. The argument picks one; it prints its own figures as JSON.
#include <omp.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/select.h>
#include <unistd.h>

#define KEPT __attribute__((noinline))
#define NO_TAIL_CALL() __asm__ volatile("")

static double busy_s[2], waited_s[2];

KEPT static double work(double seconds)
{
    double start = omp_get_wtime(), now = start;
    for (volatile int i = 0; now < start + seconds; i++)
        now = i % 4096 ? now : omp_get_wtime();
    busy_s[omp_get_thread_num()] += now - start;
    return now - start;
}

// Each thread does as much as the other, but never at the same time.
KEPT static void turns(void)
{
#pragma omp parallel num_threads(2)
    for (int step = 0; step < 4; step++) {
        if (omp_get_thread_num() == step % 2)
            work(0.04);
#pragma omp barrier
    }
    NO_TAIL_CALL();
}

KEPT static void serial_tail(void)
{
    work(0.1);
    NO_TAIL_CALL();
}

KEPT static void locks(void)
{
    omp_lock_t lock;
    omp_init_lock(&lock);
#pragma omp parallel num_threads(2)
    {
#pragma omp barrier
        double start = omp_get_wtime();
#pragma omp critical(named)
        {
            waited_s[omp_get_thread_num()] += omp_get_wtime() - start;
            work(0.06);
        }
#pragma omp master
        omp_set_lock(&lock);
#pragma omp barrier
        if (omp_get_thread_num() == 0) {
            work(0.06);
        } else {
            start = omp_get_wtime();
            if (!omp_test_lock(&lock))
                omp_set_lock(&lock);
            waited_s[1] += omp_get_wtime() - start;
        }
        omp_unset_lock(&lock);
    }
    omp_destroy_lock(&lock);
}

KEPT static int fibonacci(int n)
{
    int a = 0, b = 0;
    if (n < 2)
        return n;
#pragma omp task shared(a) untied
    a = fibonacci(n - 1);
#pragma omp task shared(b) if (n > 5)
    b = fibonacci(n - 2);
#pragma omp taskwait
    return a + b;
}

KEPT static void tasks(void)
{
#pragma omp parallel num_threads(2)
#pragma omp single nowait
    {
        if (fibonacci(10) != 55)
            abort();
#pragma omp taskloop num_tasks(5)
        for (int i = 0; i < 10; i++)
            NO_TAIL_CALL();
        for (int i = 0; i < 8; i++) {
#pragma omp task // The long tasks.
            work(0.02);
        }
    }
    NO_TAIL_CALL();
}

KEPT static void chain(int length)
{
    if (!length)
        return;
#pragma omp task
    chain(length - 1);
#pragma omp taskwait
}

KEPT static void deep(void)
{
#pragma omp parallel num_threads(1)
    chain(600);
    NO_TAIL_CALL();
}

KEPT static void league(void)
{
#pragma omp teams num_teams(2)
    for (int i = 0; i < 3; i++) {
#pragma omp parallel
        usleep(1000);
    }
    NO_TAIL_CALL();
}

KEPT static void inner(void)
{
#pragma omp parallel num_threads(2)
    usleep(10000);
    NO_TAIL_CALL();
}

KEPT static void nested(void)
{
    omp_set_max_active_levels(2);
#pragma omp parallel num_threads(2)
    {
        inner();
        NO_TAIL_CALL();
    }
    NO_TAIL_CALL();
}

static void work_in_team(int signal_number)
{
    (void)signal_number;
#pragma omp parallel num_threads(2)
    work(0.1);
}

// The second region lies within a call that is timed, as in an MPI reduction of the user's.
KEPT static void in_call(void)
{
    sigset_t alarms;
    sigemptyset(&alarms);
    sigaddset(&alarms, SIGALRM);
    pthread_sigmask(SIG_BLOCK, &alarms, NULL);
    inner();
    signal(SIGALRM, work_in_team);
    raise(SIGALRM);
    sigemptyset(&alarms);
    pselect(0, NULL, NULL, NULL, NULL, &alarms);
}

static inline void count_up(void)
{
    for (volatile int i = 0; i < 10; i++)
        ;
}

// GCC gives the call that opens this region a line of count_up.
KEPT static void stray(void)
{
    count_up();
#pragma omp parallel num_threads(2) // Stray.
    work(0.01);
    NO_TAIL_CALL();
}

KEPT static void killed(void)
{
#pragma omp parallel num_threads(2)
    {
#pragma omp barrier
        if (omp_get_thread_num() == 0) {
            printf("{\"busy_s\": %f}\n", work(0.2));
            fflush(stdout);
            raise(SIGKILL);
        }
    }
    NO_TAIL_CALL();
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*run)(void);
    } all[] = {{"turns", turns},     {"locks", locks},   {"tasks", tasks},
               {"deep", deep},       {"league", league}, {"nested", nested},
               {"in_call", in_call}, {"stray", stray},   {"killed", killed}};
    for (size_t i = 0; i < sizeof all / sizeof *all; i++)
        if (argc > 1 && strcmp(argv[1], all[i].name) == 0)
            all[i].run();
    printf("{\"busy_s\": %f, \"waited_s\": %f}\n", busy_s[0] + busy_s[1],
           waited_s[0] + waited_s[1]);
    if (argc > 2)
        serial_tail();
}
