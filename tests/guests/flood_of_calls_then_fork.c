// Relies on a million calls leaving its resident memory about as it was, and on a child inheriting all that it mapped meanwhile.
// build: cc -O2 -g -Wall -Wextra -pthread "$SRC" -o "$OUT"
// run: "$OUT"
#include <pthread.h>
#include <semaphore.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "guest.h"

enum { THREADS = 2, BLOCKS = 40, BLOCK_BYTES = 64 << 10, CALLS_PER_BLOCK = 15000 };
static char *blocks[THREADS][BLOCKS];

// What it maps lands in whatever holes there are.
static void *flood(void *own_blocks)
{
    sem_t open_door;
    sem_init(&open_door, 0, BLOCKS * CALLS_PER_BLOCK);
    for (char **block = own_blocks; block < (char **)own_blocks + BLOCKS; block++) {
        for (int i = 0; i < CALLS_PER_BLOCK; i++)
            sem_wait(&open_door);
        *block =
            mmap(NULL, BLOCK_BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        check(*block != MAP_FAILED, "mmap failed");
        **block = 'x';
    }
    return NULL;
}

static long resident_kibibytes(void)
{
    char line[256];
    FILE *status = fopen("/proc/self/status", "r");
    while (fgets(line, sizeof line, status) && strncmp(line, "VmRSS:", 6) != 0) {
    }
    fclose(status);
    return strtol(line + 6, NULL, 10);
}

int main(void)
{
    pthread_t other;
    int status;
    burn(20);
    long before = resident_kibibytes();
    check(!pthread_create(&other, NULL, flood, blocks[1]), "pthread_create failed");
    flood(blocks[0]);
    pthread_join(other, NULL);
    check(resident_kibibytes() < before + 5000, "resident memory grew");
    if (fork() == 0) {
        for (int i = 0; i < THREADS * BLOCKS; i++)
            check(*blocks[i % THREADS][i / THREADS] == 'x', "the child lost a mapping");
        flood(blocks[0]);
        _exit(7);
    }
    check(wait(&status) > 0 && WIFEXITED(status) && WEXITSTATUS(status) == 7, "the child failed");
    puts("ok");
}
