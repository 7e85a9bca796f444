// Has resident memory of every kind, in amounts that it knows, and then keeps still.
#define _GNU_SOURCE 1
#include <fcntl.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum { MIB = 1 << 20, SMALL = 4096 - 16, SMALL_COUNT = 6144 };

char half_written[16 * MIB];
char only_read[8 * MIB];

static void *touch(void *block, size_t bytes)
{
    memset(block, 1, bytes);
    __asm__ volatile("" : : "r"(block) : "memory");
    return block;
}

static void look_at(const volatile char *block, size_t bytes)
{
    for (size_t at = 0; at < bytes; at += 4096)
        (void)block[at];
}

static void *map(size_t bytes, int flags, int file)
{
    return mmap(NULL, bytes, PROT_READ | PROT_WRITE, flags, file, 0);
}

static void *use_stack(void *unused)
{
    char frame[3 * MIB];
    touch(frame, sizeof frame);
    pause();
    return unused;
}

int main(void)
{
    static void *small[SMALL_COUNT];
    touch(half_written, sizeof half_written / 2);
    look_at(only_read, sizeof only_read);
    touch(malloc(20 * MIB), 20 * MIB);
    touch(map(10 * MIB, MAP_PRIVATE | MAP_ANONYMOUS, -1), 6 * MIB); // Between two of the heap's.
    touch(malloc(40 * MIB), 10 * MIB);

    int shared = memfd_create("segment", 0), file = open("data", O_RDWR | O_CREAT, 0600);
    if (ftruncate(shared, 4 * MIB) || ftruncate(file, 2 * MIB))
        return 1;
    touch(map(4 * MIB, MAP_SHARED, shared), 4 * MIB);
    look_at(map(2 * MIB, MAP_PRIVATE, file), 2 * MIB);
    pthread_t thread;
    pthread_create(&thread, NULL, use_stack, NULL);

    // 24 MiB, of which half is freed and cannot be given back.
    for (int i = 0; i < SMALL_COUNT; i++)
        small[i] = touch(malloc(SMALL), SMALL);
    for (int i = 0; i < SMALL_COUNT; i += 2)
        free(small[i]);
    usleep(700000);
    return 0;
}
