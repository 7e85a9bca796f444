// Relies on the C library's own profiler, of -pg builds, still finding where the time goes.
// build: cc -O2 -g -Wall -Wextra -pthread "$SRC" -o "$OUT" -pg
// run: "$OUT"
#include <stdint.h>
#include <string.h>
#include <sys/gmon_out.h>
#include <sys/wait.h>
#include <unistd.h>

#include "guest.h"

static __attribute__((noinline)) void compute(void)
{
    while (clock() < CLOCKS_PER_SEC / 2)
        for (int i = 0; i < 50; i++)
            spin();
}

// The ticks that fell into the program's own code, from the histogram that leads gmon.out.
static long ticks_recorded(void)
{
    struct gmon_hdr file_header;
    struct gmon_hist_hdr histogram;
    FILE *file = fopen("gmon.out", "r");
    check(file && fread(&file_header, sizeof file_header, 1, file) &&
              fgetc(file) == GMON_TAG_TIME_HIST && fread(&histogram, sizeof histogram, 1, file),
          "gmon.out has no histogram");
    uint32_t bins;
    uint16_t ticks;
    long total = 0;
    memcpy(&bins, histogram.hist_size, sizeof bins);
    while (bins-- && fread(&ticks, sizeof ticks, 1, file))
        total += ticks;
    fclose(file);
    return total;
}

int main(int argc, char **argv)
{
    int status;
    if (argc > 1) {
        compute();
        return 0;
    }
    if (fork() == 0) {
        execl(argv[0], argv[0], "compute", NULL);
        _exit(127);
    }
    check(wait(&status) > 0 && status == 0, "the profiled child failed");
    // Half a second at 100 Hz is 50.
    check(ticks_recorded() >= 10, "gprof's ticks were lost, or fell outside the program");
    puts("ok");
}
