// Relies on the C library, and every function that it does not replace, using the malloc that the program itself defines.
// build: cc -O2 -g -Wall -Wextra -pthread -fno-builtin "$SRC" -o "$OUT"
// run: "$OUT"
#define _GNU_SOURCE
#include <pthread.h>
#include <stdatomic.h>
#include <string.h>

#include "guest.h"

enum { POOL = 32 << 20, HEADER = 16 };
static _Alignas(HEADER) char pool[POOL];
static atomic_size_t used;

static int is_own(const void *block)
{
    return (size_t)block - (size_t)pool < POOL;
}

static void *take(size_t size)
{
    size_t start = atomic_fetch_add(&used, (size + HEADER + HEADER - 1) / HEADER * HEADER);
    if (size > POOL || start + HEADER + size > POOL)
        return NULL;
    memcpy(pool + start, &size, sizeof size);
    return pool + start + HEADER;
}

void *malloc(size_t size)
{
    return take(size);
}

void free(void *block)
{
    if (block && !is_own(block))
        abort();
}

void *calloc(size_t count, size_t size)
{
    return __builtin_mul_overflow(count, size, &size) ? NULL : take(size);
}

void *realloc(void *old, size_t size)
{
    size_t had = 0;
    free(old);
    if (old)
        memcpy(&had, (char *)old - HEADER, sizeof had);
    void *block = take(size);
    return block && old ? memcpy(block, old, had < size ? had : size) : block;
}

static void *use_the_c_library(void *arg)
{
    check(is_own(strdup("text")), "strdup bypassed the program's malloc");
    check(is_own(reallocarray(malloc(5), 10, 10)), "reallocarray bypassed the program's realloc");
    FILE *file = fopen("/dev/zero", "r");
    check(is_own(file) && fgetc(file) == 0 && !fclose(file), "stdio failed");
    burn(40);
    return arg;
}

int main(void)
{
    pthread_t thread;
    check(!pthread_create(&thread, NULL, use_the_c_library, NULL) && !pthread_join(thread, NULL),
          "a thread failed");
    use_the_c_library(NULL);
    puts("ok");
}
