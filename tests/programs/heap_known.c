// Allocations whose every figure is known, a function for each case. The first argument names the
// group to run, and a second one a signal to die by.
#define _GNU_SOURCE 1
#include <alloca.h>
#include <malloc.h>
#include <signal.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#define CASE __attribute__((noipa)) static void
#define KEPT(block) (kept = (block))

enum { KIB = 1024, MIB = 1024 * KIB, PAGE = 4096 };

static void *volatile kept;
static volatile size_t too_much = SIZE_MAX / 2;

__attribute__((constructor)) CASE before_main(void)
{
    KEPT(malloc(11));
}

__attribute__((destructor)) CASE after_main(void)
{
    KEPT(malloc(13));
}

CASE whole_family(void)
{
    void *blocks[8];
    blocks[0] = KEPT(malloc(1));
    blocks[1] = KEPT(calloc(5, 2));
    blocks[2] = KEPT(aligned_alloc(64, 128));
    blocks[3] = KEPT(memalign(32, 1000));
    blocks[4] = KEPT(valloc(10000));
    blocks[5] = KEPT(reallocarray(NULL, 1000, 100));
    blocks[6] = KEPT(malloc(0)); // NOLINT(clang-analyzer-optin.portability.UnixAPI)
    if (posix_memalign(&blocks[7], 256, 1000000))
        abort();
    for (size_t i = 0; i < 7; i++)
        free(blocks[i]);
    KEPT(blocks[7]);
}

CASE failures(void)
{
    void *block = KEPT(malloc(500)), *unchanged = block;
    if (KEPT(malloc(too_much)) || KEPT(calloc(too_much, 4)) || KEPT(realloc(block, too_much)) ||
        KEPT(reallocarray(block, too_much, 4)) || !posix_memalign(&unchanged, 3, 8))
        abort();
    KEPT(malloc(7));
    free(block);
}

CASE resizes(void)
{
    void *block = NULL;
    for (size_t bytes = 100; bytes <= 1000; bytes += 100)
        block = KEPT(realloc(block, bytes));
    block = KEPT(reallocarray(block, 20, 100));
    KEPT(malloc(3));
    free(block);
}

// A free of another block in between changes nothing.
CASE temporaries(void)
{
    for (int i = 0; i < 1000; i++) {
        void *older = KEPT(malloc(8)), *last = KEPT(malloc(16));
        free(older);
        free(last);
    }
}

CASE counts(void)
{
    whole_family();
    failures();
    resizes();
    temporaries();
}

CASE held_throughout(void)
{
    KEPT(malloc(3 * MIB));
}

CASE gone_before(void)
{
    free(KEPT(malloc(5 * MIB)));
}

static void *small_blocks[1000];

CASE many_small(void)
{
    for (size_t i = 0; i < 1000; i++)
        small_blocks[i] = malloc(100);
}

// Its last byte makes the peak, for some nanoseconds.
CASE spike(void)
{
    void *large = KEPT(malloc(5 * MIB)), *byte = KEPT(malloc(1));
    free(byte);
    free(large);
}

CASE comes_after(void)
{
    KEPT(malloc(4 * MIB));
}

CASE peak(void)
{
    held_throughout();
    gone_before();
    many_small();
    spike();
    for (size_t i = 0; i < 1000; i++)
        free(small_blocks[i]);
    comes_after();
}

CASE shared_leaf(size_t bytes)
{
    free(KEPT(malloc(bytes)));
    KEPT(NULL);
}

// These have frames of one size, so that the stack pointer cannot tell them apart.
#define CALLER(name, callee) \
    CASE name(size_t bytes)  \
    {                        \
        callee(bytes);       \
        KEPT(NULL);          \
    }
CALLER(middle, shared_leaf)
CALLER(twin_a, middle)
CALLER(twin_b, middle)

CASE varying_frame(size_t bytes)
{
    KEPT(alloca(bytes));
    middle(4);
    KEPT(NULL);
}

CASE paths(void)
{
    for (size_t i = 0; i < 60000; i++) {
        (i % 3 ? twin_a : twin_b)(i % 3 ? 1 : 2);
        varying_frame(16 * i + 1);
    }
}

static char *map(size_t pages, int protection)
{
    return KEPT(mmap(NULL, pages * PAGE, protection, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
}

CASE cut_in_pieces(void)
{
    char *start = map(10, PROT_READ);
    munmap(start + 2 * PAGE, PAGE + 1);
    munmap(start + 9 * PAGE, PAGE);
    if (!munmap(start + 1, PAGE) || mremap(start, PAGE, too_much, 0) != MAP_FAILED)
        abort();
}

CASE moved(void)
{
    KEPT(mremap(map(3, PROT_WRITE), 3 * PAGE, 500 * PAGE, MREMAP_MAYMOVE));
}

CASE mappings(void)
{
    cut_in_pieces();
    moved();
    map(1000, PROT_NONE);
    KEPT(malloc(64 * MIB));
}

// Pages are mapped side by side, and unmapped one by one or in runs, in a scrambled order.
CASE many_mappings(void)
{
    enum { COUNT = 5000, STRIDE = 1237 };
    char *start = map(COUNT, PROT_NONE);
    for (size_t i = 0; i < COUNT; i++)
        KEPT(mmap(start + i * STRIDE % COUNT * PAGE, PAGE, PROT_READ,
                  MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0));
    for (size_t i = 0; i < COUNT; i++)
        if (i * STRIDE % COUNT % 2)
            munmap(start + i * STRIDE % COUNT * PAGE, PAGE);
    munmap(start + 1000 * PAGE, 3000 * PAGE);
}

CASE descend(int depth) // NOLINT(misc-no-recursion)
{
    if (depth)
        descend(depth - 1);
    free(KEPT(malloc(1)));
    KEPT(NULL);
}

CASE deep(void)
{
    descend(2999);
}

CASE in_parent(void)
{
    KEPT(malloc(7000));
}

CASE in_child(void *inherited)
{
    free(inherited);
    KEPT(malloc(900));
}

CASE forks(void)
{
    in_parent();
    if (!fork()) {
        in_child(kept);
        _exit(0);
    }
    wait(NULL);
}

// Sizes that repeat in step with a sampling size of 4096.
CASE periodic_small(void)
{
    free(KEPT(malloc(96)));
}

CASE periodic_large(void)
{
    KEPT(malloc(4000));
}

CASE periodic(void)
{
    for (int i = 0; i < 100000; i++) {
        periodic_small();
        periodic_large();
        if (i % 10)
            free(kept);
    }
    held_throughout();
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*run)(void);
    } groups[] = {{"counts", counts},     {"peak", peak},        {"paths", paths},
                  {"mappings", mappings}, {"forks", forks},      {"many_mappings", many_mappings},
                  {"deep", deep},         {"periodic", periodic}};
    for (size_t i = 0; argc > 1 && i < sizeof groups / sizeof *groups; i++)
        if (strcmp(argv[1], groups[i].name) == 0)
            groups[i].run();
    return argc > 2 ? raise((int)strtol(argv[2], NULL, 10)) : 0;
}
