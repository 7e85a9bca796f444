// Causes page faults and uses CPU time in known places, and prints what it counted itself.
// With the argument "threads" a parked thread and some short ones fault too; with "kill" it ends by
// SIGKILL.
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

#define APART __attribute__((noinline, noclone))

enum { PAGE_BYTES = 4096, MANY = 12000, FEW = 7, IN_THREAD = 500, SHORT_THREADS = 5 };

static char *fresh_pages(size_t count)
{
    char *pages =
        mmap(NULL, count * PAGE_BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    madvise(pages, count * PAGE_BYTES, MADV_NOHUGEPAGE);
    return pages;
}

static APART void touch_few(volatile char *pages)
{
    for (size_t n = 0; n < FEW; n++)
        pages[n * PAGE_BYTES] = 1; // Few.
}

static APART void clear_many(char *pages)
{
    memset(pages, 1, (size_t)MANY * PAGE_BYTES); // Many.
    __asm__ volatile("" ::: "memory");
}

static APART void *touch_in_thread(void *parked)
{
    volatile char *pages = fresh_pages(IN_THREAD);
    for (size_t n = 0; n < IN_THREAD; n++)
        pages[n * PAGE_BYTES] = 1;
    if (parked && sem_post(parked) == 0)
        pause();
    return NULL;
}

static double cpu_s(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

static APART void spin(double seconds)
{
    for (double end_s = cpu_s(CLOCK_THREAD_CPUTIME_ID) + seconds;
         cpu_s(CLOCK_THREAD_CPUTIME_ID) < end_s;)
        for (volatile int i = 0; i < 200000; i++)
            continue;
}

static APART void nap(void)
{
    for (int i = 0; i < 20; i++)
        usleep(1000);
}

static void run_threads(void)
{
    static sem_t parked;
    pthread_t thread;
    sem_init(&parked, 0, 0);
    for (int i = 0; i < SHORT_THREADS; i++)
        if (pthread_create(&thread, NULL, touch_in_thread, NULL) == 0)
            pthread_join(thread, NULL);
    if (pthread_create(&thread, NULL, touch_in_thread, &parked) == 0)
        sem_wait(&parked);
}

int main(int argc, char **argv)
{
    const char *variant = argc > 1 ? argv[1] : "";
    double start_s = cpu_s(CLOCK_PROCESS_CPUTIME_ID);
    touch_few(fresh_pages(FEW));
    clear_many(fresh_pages(MANY));
    spin(0.15);
    nap();
    if (strcmp(variant, "threads") == 0)
        run_threads();
    if (strcmp(variant, "kill") == 0)
        raise(SIGKILL);
    printf("%f\n", cpu_s(CLOCK_PROCESS_CPUTIME_ID) - start_s);
}
