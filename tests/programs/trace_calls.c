// Does what its words say, in order: "write N" makes N quick writes of 3 bytes, "nap MS" sleeps,
// "work MS" computes in a named region, "fail" opens what is not there, "stop" and "start" pause
// the recording, and "hang" is killed in a sleep.
#include <assay.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

static void work(long ms)
{
    assay_region_begin("work");
    for (clock_t end = clock() + ms * (CLOCKS_PER_SEC / 1000); clock() < end;)
        for (volatile int i = 0; i < 20000; i++) {
        }
    assay_region_end("work");
}

static void hang(void)
{
    timer_t timer;
    timer_create(CLOCK_MONOTONIC, &(struct sigevent){.sigev_signo = SIGKILL}, &timer);
    timer_settime(timer, 0, &(struct itimerspec){.it_value.tv_nsec = 50000000}, NULL);
    sleep(100);
}

int main(int argc, char **argv)
{
    int sink = open("/dev/null", O_WRONLY);
    for (int i = 1; i < argc; i++) {
        long number = i + 1 < argc ? strtol(argv[i + 1], NULL, 10) : 0;
        if (!strcmp(argv[i], "write"))
            while (number-- && write(sink, "abc", 3) == 3) {
            }
        else if (!strcmp(argv[i], "nap"))
            usleep(number * 1000);
        else if (!strcmp(argv[i], "work"))
            work(number);
        else if (!strcmp(argv[i], "fail"))
            open("/not/there", O_RDONLY);
        else if (!strcmp(argv[i], "stop"))
            assay_stop();
        else if (!strcmp(argv[i], "start"))
            assay_start();
        else if (!strcmp(argv[i], "hang"))
            hang();
    }
}
