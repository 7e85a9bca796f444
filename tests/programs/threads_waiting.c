// Threads that wait for one another in known code, and time that. The argument chooses how. They
// sleep in place of work, so that a busy machine changes little.
#include "timing.h"

#include <omp.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#ifdef WITH_MPI
#include <mpi.h>
#endif

enum { THREADS = 3, STEPS = 3, SLOW = 1 };

static const double STEP_S = 0.02;
static double arrived_s[THREADS], waited_s;

__attribute__((noinline)) static void slow_step(void)
{
    sleep_for(STEP_S);
    __asm__ volatile("");
}

static void step(int thread, int slow)
{
    if (thread == slow)
        slow_step();
    arrived_s[thread] = wall_seconds();
}

static void add_up_waits(int count)
{
    double last_s = 0;
    for (int thread = 0; thread < count; thread++)
        last_s = arrived_s[thread] > last_s ? arrived_s[thread] : last_s;
    for (int thread = 0; thread < count; thread++)
        waited_s += last_s - arrived_s[thread];
}

// The teams change size, and the workers are idle between them and at the end.
static void ends(void)
{
    for (int n = 0; n < STEPS; n++) {
        int count = THREADS - n % 2;
#pragma omp parallel num_threads(count)
        step(omp_get_thread_num(), n ? 0 : SLOW);
        add_up_waits(count);
        sleep_for(STEP_S);
    }
}

static void barriers(void)
{
#pragma omp parallel num_threads(THREADS)
    for (int n = 0; n < STEPS; n++) {
        step(omp_get_thread_num(), SLOW);
#pragma omp barrier
#pragma omp single
        add_up_waits(THREADS);
    }
}

static void nested(void)
{
    omp_set_max_active_levels(2);
    for (int n = 0; n < STEPS; n++) {
#pragma omp parallel num_threads(2)
        {
            int outer = omp_get_thread_num();
            if (outer) {
#pragma omp parallel num_threads(2)
                step(1 + omp_get_thread_num(), 2);
                waited_s += arrived_s[2] - arrived_s[1];
            }
            arrived_s[outer] = wall_seconds();
        }
        add_up_waits(2);
    }
}

// The worker runs the tasks at the region's end, and waits between them.
static void tasks(void)
{
    double busy_s = 0, worker_s = 0, done_s = 0;
#pragma omp parallel num_threads(2)
    if (omp_get_thread_num()) {
        worker_s = wall_seconds();
    } else {
        for (int n = 0; n < STEPS; n++) {
            slow_step();
#pragma omp task shared(busy_s)
            {
                double from_s = wall_seconds();
                sleep_for(STEP_S / 2);
                busy_s += wall_seconds() - from_s;
            }
        }
        slow_step();
        done_s = wall_seconds();
    }
    waited_s = done_s - worker_s - busy_s;
}

static int is_held;

__attribute__((noinline)) static void hold(void)
{
    __atomic_store_n(&is_held, 1, __ATOMIC_SEQ_CST);
    slow_step();
}

// Thread 0 holds a lock while thread 1 wants it.
#define CONTEND(LOCKED, ...)                                            \
    _Pragma("omp parallel num_threads(2)")                              \
    {                                                                   \
        if (omp_get_thread_num()) {                                     \
            while (!__atomic_exchange_n(&is_held, 0, __ATOMIC_SEQ_CST)) \
                sleep_for(1e-4);                                        \
            double from_s = wall_seconds();                             \
            LOCKED(waited_s += wall_seconds() - from_s, __VA_ARGS__);   \
        } else {                                                        \
            LOCKED(hold(), __VA_ARGS__);                                \
        }                                                               \
    }
#define BY_DIRECTIVE(work, directive) _Pragma(directive) work
#define BY_CALLS(work, take, let_go, lock) (take(lock), work, let_go(lock))

static void locks(void)
{
    static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
    static pthread_rwlock_t rwlock = PTHREAD_RWLOCK_INITIALIZER;
    pthread_spinlock_t spin;
    pthread_spin_init(&spin, PTHREAD_PROCESS_PRIVATE);
    omp_lock_t lock;
    omp_init_lock(&lock);
    omp_nest_lock_t nest;
    omp_init_nest_lock(&nest);
    CONTEND(BY_DIRECTIVE, "omp critical")
    CONTEND(BY_DIRECTIVE, "omp critical(named)")
    CONTEND(BY_CALLS, omp_set_lock, omp_unset_lock, &lock)
    CONTEND(BY_CALLS, omp_set_nest_lock, omp_unset_nest_lock, &nest)
    CONTEND(BY_CALLS, pthread_mutex_lock, pthread_mutex_unlock, &mutex)
    CONTEND(BY_CALLS, pthread_rwlock_wrlock, pthread_rwlock_unlock, &rwlock)
    CONTEND(BY_CALLS, pthread_spin_lock, pthread_spin_unlock, &spin)
}

static void free_locks(void)
{
    for (int n = 0; n < 100000; n++) {
#pragma omp critical
        arrived_s[0]++;
    }
}

static pthread_barrier_t barrier;

static void *meet(void *number)
{
    for (int n = 0; n < STEPS; n++) {
        step(*(int *)number, SLOW);
        if (pthread_barrier_wait(&barrier))
            add_up_waits(THREADS);
        pthread_barrier_wait(&barrier);
    }
    return NULL;
}

static void pthreads(void)
{
    int numbers[THREADS] = {0, 1, 2};
    pthread_t threads[THREADS];
    pthread_barrier_init(&barrier, NULL, THREADS);
    for (int n = 0; n < THREADS; n++)
        require(!pthread_create(&threads[n], NULL, meet, &numbers[n]));
    for (int n = 0; n < THREADS; n++)
        pthread_join(threads[n], NULL);
}

// The worker is still at the region's end.
static void killed(void)
{
#pragma omp parallel num_threads(2)
    if (omp_get_thread_num()) {
        arrived_s[1] = wall_seconds();
    } else {
        for (int n = 0; n < 2 * STEPS; n++)
            slow_step();
        printf("%f\n", wall_seconds() - arrived_s[1]);
        fflush(stdout);
        raise(SIGKILL);
    }
}

// A worker of rank 1 is slow, and rank 0 waits for its message.
static void hybrid(void)
{
#ifdef WITH_MPI
    int level, rank;
    MPI_Init_thread(NULL, NULL, MPI_THREAD_FUNNELED, &level);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Barrier(MPI_COMM_WORLD);
    for (int n = 0; n < 2 * STEPS; n++) {
#pragma omp parallel num_threads(2)
        step(omp_get_thread_num(), rank ? SLOW : -1);
        double from_s = wall_seconds(), sent_s = from_s;
        if (rank)
            MPI_Send(&sent_s, 1, MPI_DOUBLE, 0, 0, MPI_COMM_WORLD);
        else
            MPI_Recv(&sent_s, 1, MPI_DOUBLE, 1, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        waited_s += sent_s > from_s ? sent_s - from_s : 0;
    }
    MPI_Finalize();
    if (rank)
        exit(0);
#endif
}

int main(int count, char **words)
{
    static const struct {
        const char *name;
        void (*run)(void);
    } modes[] = {{"ends", ends},         {"barriers", barriers}, {"nested", nested},
                 {"tasks", tasks},       {"locks", locks},       {"free_locks", free_locks},
                 {"pthreads", pthreads}, {"killed", killed},     {"hybrid", hybrid}};
    require(count == 2);
    for (size_t n = 0; n < sizeof modes / sizeof *modes; n++)
        if (!strcmp(words[1], modes[n].name))
            modes[n].run();
    printf("%f\n", waited_s);
}
