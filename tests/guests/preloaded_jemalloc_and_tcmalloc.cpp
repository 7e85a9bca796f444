// Relies on a preloaded jemalloc or tcmalloc serving every allocation, and on mixing its own functions with the usual ones.
// build: c++ -std=c++17 -O2 -g -Wall -Wextra -pthread -fno-builtin "$SRC" -o "$OUT"
// run: sh -c '[ "$(LD_PRELOAD=libjemalloc.so.2 "$OUT")" = ok ] && LD_PRELOAD=libtcmalloc_minimal.so.4 "$OUT"'
#include <cstring>
#include <malloc.h>
#include <new>
#include <pthread.h>
#include <sys/wait.h>
#include <unistd.h>

#include "guest.h"

extern "C" {
// Both have the first. jemalloc has the next two, and tcmalloc the last two.
__attribute__((weak)) size_t nallocx(size_t size, int flags);
__attribute__((weak)) void *mallocx(size_t size, int flags);
__attribute__((weak)) void sdallocx(void *block, size_t size, int flags);
__attribute__((weak)) void *tc_malloc(size_t size);
__attribute__((weak)) void tc_free(void *block);
}

static void *served(void *block, size_t size)
{
    check(block && malloc_usable_size(block) == nallocx(size, 0), "a block is another allocator's");
    return memset(block, 1, size);
}

static void *allocate(void *arg)
{
    for (size_t size = 1; size < 8 << 20; size += 1 + size / 2) {
        free(served(malloc(size), size));
        free(served(calloc(1, size), size));
        free(served(realloc(nullptr, size), size));
        ::operator delete(served(::operator new(size), size));
        ::operator delete[](served(::operator new[](size, std::nothrow), size));
        free(realloc(served(mallocx ? mallocx(size, 0) : tc_malloc(size), size), 2 * size));
        void *block = served(malloc(size), size);
        sdallocx ? sdallocx(block, size, 0) : tc_free(block);
    }
    return arg;
}

int main()
{
    check(nallocx && !mallocx != !tc_malloc, "not exactly one of the allocators is there");
    pthread_t thread;
    int status;
    check(!pthread_create(&thread, nullptr, allocate, nullptr) && !pthread_join(thread, nullptr),
          "no thread");
    if (fork() == 0)
        exit(allocate(nullptr) != nullptr);
    check(wait(&status) > 0 && status == 0, "a child failed");
    allocate(nullptr);
    burn(30);
    puts("ok");
}
