// Uses assay.h in the way that its argument names, and prints its own timings as NAME SECONDS.
#include "timing.h"

#include <assay.h>
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

static void tell(const char *name, double seconds)
{
    printf("%s %.6f\n", name, seconds);
}

static void in_thread(void *(*routine)(void *))
{
    pthread_t thread;
    require(pthread_create(&thread, NULL, routine, NULL) == 0 && pthread_join(thread, NULL) == 0);
}

__attribute__((noinline)) static void wanted(double seconds)
{
    compute_for(seconds);
}

__attribute__((noinline)) static void unwanted(double seconds)
{
    compute_for(1.01 * seconds); // Or the compiler would make one function of the two.
}

static void recurse(int depth)
{
    assay_region_begin("recursive");
    sleep_for(0.01);
    if (depth > 1)
        recurse(depth - 1);
    assay_region_end("recursive");
}

static void *sleep_in_region(void *unused)
{
    double start = wall_seconds();
    assay_region_begin("shared");
    sleep_for(0.04);
    assay_region_end("shared");
    tell("shared", wall_seconds() - start);
    return unused;
}

static void nest(void)
{
    double start = wall_seconds();
    assay_region_begin("outer");
    recurse(5);
    tell("recursive", wall_seconds() - start);
    pthread_t thread;
    require(pthread_create(&thread, NULL, sleep_in_region, NULL) == 0);
    sleep_in_region(NULL);
    pthread_join(thread, NULL);
    in_thread(sleep_in_region);
    char name[32];
    for (int i = 0; i < 3000; i++) {
        snprintf(name, sizeof name, "built at run time %d", i % 3);
        assay_region_begin(name);
        assay_region_end(name);
    }
    assay_region_begin("<b>\"\x1b[2J\xff");
    assay_region_end("<b>\"\x1b[2J\xff");
    if (fork() == 0) {
        assay_region_end("outer");
        _exit(0);
    }
    wait(NULL);
    assay_region_end("outer");
    tell("outer", wall_seconds() - start);
}

static void *leave_open(void *unused)
{
    double start = wall_seconds();
    assay_region_begin("left by a thread");
    sleep_for(0.02);
    tell("left by a thread", wall_seconds() - start);
    return unused;
}

static void *end_anothers(void *unused)
{
    assay_region_end("left by a thread");
    return unused;
}

static void misuse(void)
{
    assay_region_begin(NULL);
    assay_region_end(NULL);
    assay_region_end("never begun");
    in_thread(leave_open);
    in_thread(end_anothers);
    double first = wall_seconds();
    assay_region_begin("first");
    sleep_for(0.03);
    double second = wall_seconds();
    assay_region_begin("second");
    assay_region_end("first");
    tell("first", wall_seconds() - first);
    sleep_for(0.05);
    assay_region_end("second");
    tell("second", wall_seconds() - second);
    double last = wall_seconds();
    assay_region_begin("left at exit");
    sleep_for(0.04);
    tell("left at exit", wall_seconds() - last);
}

static void name_many(void)
{
    static char name[5000];
    memset(name, 'x', sizeof name - 1);
    for (int i = 0; i < 5000; i++) {
        assay_region_begin(name);
        assay_region_end(name);
        snprintf(name, sizeof name, "step %d", i);
    }
}

static void write_bytes(size_t count)
{
    int file = open("out", O_WRONLY | O_CREAT | O_APPEND, 0666);
    require(write(file, "0123456789", count) == (ssize_t)count && close(file) == 0);
}

static double stopped_at;

static void *stop_and_work(void *unused)
{
    assay_stop();
    stopped_at = wall_seconds();
    assay_stop();
    unwanted(0.05);
    return unused;
}

static void *sleep_for_ever(void *unused)
{
    assay_region_begin("asleep");
    sleep_for(100);
    return unused;
}

static void start_sleeper(void)
{
    pthread_t thread;
    require(pthread_create(&thread, NULL, sleep_for_ever, NULL) == 0);
}

static void pause_twice(void)
{
    double start = wall_seconds(), stopped = 0;
    start_sleeper();
    assay_region_begin("whole");
    for (int i = 0; i < 2; i++) {
        wanted(0.05);
        write_bytes(3);
        in_thread(stop_and_work);
        assay_region_begin("unwanted");
        write_bytes(10);
        sleep_for(0.1);
        assay_region_end("unwanted");
        stopped += wall_seconds() - stopped_at;
        assay_start();
    }
    wanted(0.05);
    assay_region_end("whole");
    tell("stopped", stopped);
    tell("whole", wall_seconds() - start - stopped);
}

static void flicker(void)
{
    double recorded = 0;
    int file = open("out", O_WRONLY | O_CREAT, 0666);
    assay_stop();
    start_sleeper();
    for (int i = 0; i < 5000; i++) {
        assay_start();
        double start = wall_seconds();
        require(write(file, "a", 1) == 1);
        while (wall_seconds() < start + 20e-6) {
        }
        recorded += wall_seconds() - start;
        assay_stop();
        require(write(file, "bb", 2) == 2);
        for (start = wall_seconds(); wall_seconds() < start + 40e-6;) {
        }
    }
    tell("recorded", recorded);
}

static void start_late(void)
{
    write_bytes(10);
    sleep_for(0.2);
    double start = wall_seconds();
    assay_region_begin("late");
    assay_start();
    write_bytes(3);
    sleep_for(0.1);
    assay_stop();
    assay_region_end("late");
    tell("late", wall_seconds() - start);
    sleep_for(0.2);
}

static void *volatile block;

static void allocate(int count, size_t bytes)
{
    while (count--) {
        block = malloc(bytes);
        free(block);
    }
}

static void die(void)
{
    double start = wall_seconds();
    start_sleeper();
    assay_region_begin("fatal");
    allocate(7, 1000);
    sleep_for(0.1);
    tell("fatal", wall_seconds() - start);
    assay_stop();
    fflush(stdout);
    sleep_for(0.2);
    raise(SIGKILL);
}

static void *allocate_elsewhere(void *unused)
{
    assay_region_begin("inner");
    allocate(5, 10);
    assay_region_end("inner");
    return unused;
}

static void *allocate_and_leave(void *unused)
{
    allocate_elsewhere(NULL);
    assay_region_begin("left by a thread");
    allocate(2, 30);
    return unused;
}

static void allocate_in_regions(void)
{
    in_thread(allocate_and_leave);
    assay_region_begin("outer");
    allocate(10, 1000);
    for (int i = 0; i < 2; i++)
        allocate_elsewhere(NULL);
    assay_stop();
    allocate(100, 7777);
    assay_start();
    assay_region_end("outer");
    assay_region_begin("left at exit");
    allocate(3, 50);
}

static void keep_state(void)
{
    require(!dlopen("/no such library", RTLD_NOW));
    errno = EDOM;
    assay_region_begin("quiet");
    assay_stop();
    assay_start();
    assay_region_end("quiet");
    require(errno == EDOM && dlerror() && !dlerror());
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*run)(void);
    } ways[] = {
        {"nest", nest},        {"misuse", misuse},
        {"many", name_many},   {"pause", pause_twice},
        {"flicker", flicker},  {"late", start_late},
        {"die", die},          {"allocate", allocate_in_regions},
        {"quiet", keep_state},
    };
    for (size_t i = 0; i < sizeof ways / sizeof *ways; i++)
        if (argc == 2 && strcmp(argv[1], ways[i].name) == 0) {
            ways[i].run();
            return 0;
        }
    return 2;
}
