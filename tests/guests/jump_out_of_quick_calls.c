// Relies on a signal handler, on a stack within its own, making calls of its own or jumping out at any instruction of a loop of quick calls.
// build: cc -O2 -g -Wall -Wextra -pthread "$SRC" -o "$OUT"
// run: "$OUT"
#include <fcntl.h>
#include <setjmp.h>
#include <signal.h>
#include <sys/time.h>
#include <unistd.h>

#include "guest.h"

enum { SIGNALS = 3000 };
static sigjmp_buf escape;
static volatile int signal_count;
static int sink;

static void on_alarm(int sig)
{
    if (++signal_count % 2)
        siglongjmp(escape, sig);
    check(write(sink, "handler", 7) == 7, "the handler's write failed");
}

int main(void)
{
    static char bytes[5000];
    char stack[1 << 16];
    struct sigaction action = {.sa_handler = on_alarm, .sa_flags = SA_ONSTACK};
    burn(20);
    sink = open("/dev/null", O_WRONLY);
    check(!sigaltstack(&(stack_t){.ss_sp = stack, .ss_size = sizeof stack}, NULL) &&
              !sigaction(SIGALRM, &action, NULL),
          "setup failed");
    if (!sigsetjmp(escape, 1))
        setitimer(ITIMER_REAL, &(struct itimerval){{0, 50}, {0, 50}}, NULL);
    for (long size = 1; signal_count < SIGNALS; size = size * 7 % 4999)
        check(write(sink, bytes, size) == size, "a write failed");
    signal(SIGALRM, SIG_IGN);
    puts("ok");
}
