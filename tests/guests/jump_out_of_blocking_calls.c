// Relies on leaving a blocked call, or plain computation, by siglongjmp from a signal handler, hundreds of times.
// build: cc -O2 -g -Wall -Wextra -pthread "$SRC" -o "$OUT"
// run: "$OUT"
#include <poll.h>
#include <setjmp.h>
#include <signal.h>
#include <sys/time.h>
#include <unistd.h>

#include "guest.h"

static sigjmp_buf escape;
static int ends[2];

static void on_alarm(int sig)
{
    siglongjmp(escape, sig);
}

static __attribute__((noinline)) void block(int way, int depth)
{
    volatile char byte = 0;
    if (depth > 0)
        block(way, depth - 1);
    else if (way == 0)
        check(read(ends[0], (char *)&byte, 1) < -1, "read returned");
    else if (way == 1)
        sleep(100);
    else if (way == 2)
        poll(NULL, 0, -1);
    else
        while (!byte)
            spin();
    check(byte, "a call returned that should have been left by a jump");
}

int main(void)
{
    check(!pipe(ends) && !sigaction(SIGALRM, &(struct sigaction){.sa_handler = on_alarm}, NULL),
          "setup failed");
    for (volatile int round = 0; round < 200; round++) {
        char byte;
        if (!sigsetjmp(escape, 1)) {
            setitimer(ITIMER_REAL, &(struct itimerval){.it_value.tv_usec = 300}, NULL);
            block(round % 4, round % 7);
        }
        check(write(ends[1], "x", 1) == 1 && read(ends[0], &byte, 1) == 1,
              "I/O failed after a jump");
        burn(2);
    }
    puts("ok");
}
