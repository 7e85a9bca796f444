// Goes through one phase of each activity in turn, and prints when each began and ended.
// With an argument, it then sleeps until it is killed.
#define _GNU_SOURCE
#include "timing.h"

#include <fcntl.h>
#include <linux/futex.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_barrier_t is_held;
static char *volatile ballast;

__attribute__((noinline)) static void early_work(void)
{
    compute_for(0.4);
}

__attribute__((noinline)) static void late_work(void)
{
    ballast = memset(malloc(64 << 20), 1, 64 << 20);
    compute_for(0.4);
}

static void nap(void)
{
    require(write(creat("before_nap", 0600), "12345", 5) == 5);
    sleep_for(0.4);
}

static void *hold_lock(void *unused)
{
    pthread_mutex_lock(&lock);
    pthread_barrier_wait(&is_held);
    sleep_for(0.3);
    pthread_mutex_unlock(&lock);
    return unused;
}

static void wait_for_lock(void)
{
    pthread_t holder;
    pthread_barrier_init(&is_held, NULL, 2);
    pthread_create(&holder, NULL, hold_lock, NULL);
    pthread_barrier_wait(&is_held);
    pthread_mutex_lock(&lock);
    pthread_join(holder, NULL);
    // As std::future does.
    syscall(SYS_futex, &(int){0}, FUTEX_WAIT_PRIVATE, 0, &(struct timespec){.tv_nsec = 100000000});
}

static void block_unseen(void)
{
    syscall(SYS_nanosleep, &(struct timespec){.tv_nsec = 200000000}, NULL);
}

int main(int argc, char **argv)
{
    (void)argv;
    static const struct {
        const char *name;
        void (*run)(void);
    } phases[] = {{"early_work", early_work},
                  {"sleep", nap},
                  {"sync", wait_for_lock},
                  {"late_work", late_work},
                  {"other", block_unseen}};
    double start = wall_seconds(), from = 0;
    for (size_t i = 0; i < sizeof phases / sizeof *phases; i++) {
        phases[i].run();
        double to = wall_seconds() - start;
        printf("%s\"%s\": [%f, %f]", i ? ", " : "{", phases[i].name, from, to);
        from = to;
    }
    puts("}");
    fflush(stdout);
    if (argc > 1) {
        alarm(1);
        sleep_for(60);
    }
    return 0;
}
