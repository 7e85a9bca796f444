// Relies on threads that never pass through pthread_create: those of C11, of SIGEV_THREAD timers and of asynchronous I/O.
// build: cc -O2 -g -Wall -Wextra -pthread "$SRC" -o "$OUT" -lrt
// run: "$OUT"
#include <aio.h>
#include <errno.h>
#include <fcntl.h>
#include <semaphore.h>
#include <signal.h>
#include <threads.h>
#include <unistd.h>

#include "guest.h"

static sem_t notified;
static mtx_t mutex;
static int total;

static void notify(union sigval sink)
{
    burn(10);
    check(write(sink.sival_int, "x", 1) == 1, "write failed in a notification");
    check(!setgid(getgid()), "setgid failed in a notification");
    sem_post(&notified);
}

static int add(void *amount)
{
    mtx_lock(&mutex);
    burn(10);
    total += *(int *)amount;
    mtx_unlock(&mutex);
    if (*(int *)amount % 2)
        thrd_exit(-*(int *)amount);
    return -*(int *)amount;
}

static void await_notification(void)
{
    while (sem_wait(&notified))
        check(errno == EINTR, "sem_wait failed");
}

int main(void)
{
    int sink = open("/dev/null", O_WRONLY);
    struct sigevent event = {.sigev_notify = SIGEV_THREAD,
                             .sigev_notify_function = notify,
                             .sigev_value.sival_int = sink};
    timer_t timer;
    check(!sem_init(&notified, 0, 0) && mtx_init(&mutex, mtx_plain) == thrd_success &&
              !timer_create(CLOCK_MONOTONIC, &event, &timer),
          "setup failed");
    for (int round = 1; round <= 10; round++) {
        struct aiocb request = {
            .aio_fildes = sink, .aio_buf = "abc", .aio_nbytes = 3, .aio_sigevent = event};
        thrd_t thread;
        int result;
        timer_settime(timer, 0, &(struct itimerspec){.it_value.tv_nsec = 1000000}, NULL);
        await_notification();
        check(!aio_write(&request), "aio_write failed");
        await_notification();
        check(aio_return(&request) == 3, "an asynchronous write was cut short");
        check(thrd_create(&thread, add, &round) == thrd_success, "thrd_create failed");
        add(&(int){100});
        check(thrd_join(thread, &result) == thrd_success && result == -round,
              "a C11 thread's result changed");
    }
    check(total == 1055, "a C11 thread did not run once");
    puts("ok");
}
