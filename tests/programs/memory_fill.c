// Takes ever more memory, in the way that its argument names, until it has some 200 MiB.
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { MIB = 1 << 20, STEPS = 200, TEETH = 10 };

char field[STEPS * MIB];
void *volatile kept;

static void *touch(void *block, size_t bytes)
{
    memset(block, 1, bytes);
    return kept = block;
}

__attribute__((noinline)) static void *obtain(size_t bytes)
{
    return touch(malloc(bytes), bytes);
}

// Only a little is lost, beside much that comes and goes through the same line.
static void leak_beside_teeth(int step)
{
    static void *teeth[TEETH];
    teeth[step % TEETH] = obtain(MIB);
    for (int n = 0; step % TEETH == TEETH - 1 && n < TEETH; n++)
        free(teeth[n]);
    kept = obtain(50 << 10); // leaks
}

static void *use_stack(void *unused)
{
    char frame[200000];
    touch(frame, sizeof frame);
    kept = NULL;
    return unused;
}

static void take(const char *way, int step)
{
    pthread_t thread;
    if (strcmp(way, "static") == 0)
        touch(field + step * MIB, MIB);
    else if (strcmp(way, "heap") == 0)
        touch(malloc(MIB), MIB); // fills
    else if (strcmp(way, "sbrk") == 0)
        touch(sbrk(MIB / 4), MIB / 4);
    else if (strcmp(way, "teeth") == 0)
        leak_beside_teeth(step);
    else if (strcmp(way, "threads") == 0 && step < STEPS / 2)
        pthread_create(&thread, NULL, use_stack, NULL); // It is never joined.
    for (int n = 0; strcmp(way, "small") == 0 && n < 20000; n++)
        touch(malloc(16), 16); // crumbs
}

int main(int argc, char **argv)
{
    if (argc > 2)
        kept = malloc((size_t)atoi(argv[2]) * MIB); // reserves
    for (int step = 0; argc > 1 && step < STEPS; step++) {
        take(argv[1], step);
        usleep(4000);
    }
    return 0;
}
