// Adds a byte to ticks.HOST.PID every 10 ms, so the file tells how far the process got. It prints
// "ready" after 0.7 s, and ends once there is a file named stop, leaving six bytes for exit to
// flush.
#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

int main(void)
{
    char host[64], path[128];
    gethostname(host, sizeof host);
    snprintf(path, sizeof path, "ticks.%s.%d", host, getpid());
    int file = open(path, O_WRONLY | O_CREAT | O_APPEND, 0666);
    for (int tick = 0; tick < 10000 && access("stop", F_OK) != 0; tick++) {
        if (write(file, ".", 1) != 1)
            return 1;
        if (tick == 70 && (puts("ready") < 0 || fflush(stdout)))
            return 1;
        usleep(10000);
    }
    return fputs("ended\n", fdopen(file, "a")) < 0;
}
