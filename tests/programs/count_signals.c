// Prints "ready", waits for a signal, and after a pause prints how many it got of that kind.
#include <signal.h>
#include <stdio.h>
#include <time.h>

int main(void)
{
    sigset_t all;
    sigfillset(&all);
    sigdelset(&all, SIGCONT);
    sigprocmask(SIG_BLOCK, &all, NULL);
    puts("ready");
    fflush(stdout);
    int first = sigtimedwait(&all, NULL, &(struct timespec){.tv_sec = 60}), count = 1;
    while (sigtimedwait(&all, NULL, &(struct timespec){.tv_nsec = 250000000}) == first)
        count++;
    printf("signal %d came %d times\n", first, count);
    return 0;
}
