// Relies on mmap, mremap and munmap keeping their errors and contents, and on a hole that it has just made staying empty.
// build: cc -O2 -g -Wall -Wextra -pthread -fno-builtin "$SRC" -o "$OUT"
// run: "$OUT"
#define _GNU_SOURCE
#include <errno.h>
#include <stdint.h>
#include <sys/mman.h>

#include "guest.h"

enum { PAGE = 4096, PIECES = 3000, HOLE = 64 << 20, UNTOUCHED = 12345 };

static char *map(void *address, size_t length, int flags)
{
    return mmap(address, length, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | flags, -1,
                0);
}

// Without MAP_FIXED the kernel takes the address only if nothing is there.
static void refill_a_hole(void)
{
    char *area = map(NULL, 3 * HOLE, MAP_NORESERVE);
    check(area != MAP_FAILED && !munmap(area + HOLE, HOLE), "no hole");
    check(map(area + HOLE, HOLE, MAP_NORESERVE) == area + HOLE, "something moved into the hole");
    check(!munmap(area, 3 * HOLE), "munmap failed");
}

static void cut_and_cover(void)
{
    char *area = map(NULL, 2 * PIECES * PAGE, 0);
    check(area != MAP_FAILED, "mmap failed");
    area[0] = area[PAGE] = 1;
    for (char *piece = area + PAGE; piece < area + 2 * PIECES * PAGE; piece += 2 * PAGE)
        check(map(piece, 1, MAP_FIXED) == piece, "MAP_FIXED failed");
    check(area[0] == 1 && area[PAGE] == 0, "MAP_FIXED covered the wrong page");
    check(!munmap(area, 2 * PIECES * PAGE - 1), "munmap of many pieces failed");
}

static void move(void)
{
    char *block = map(NULL, PAGE, 0), *target = map(NULL, 8 * PAGE, 0);
    *block = 7;
    block = mremap(block, PAGE, HOLE, MREMAP_MAYMOVE);
    check(block != MAP_FAILED && *block == 7 && !block[HOLE - 1], "growing lost the contents");
    check(mremap(block, HOLE, 2 * PAGE, 0) == block, "shrinking moved the block");
    block = mremap(block, 2 * PAGE, 4 * PAGE, MREMAP_MAYMOVE | MREMAP_FIXED, target + PAGE);
    check(block == target + PAGE && *block == 7, "MREMAP_FIXED lost its fifth argument");
    check(!munmap(target, 8 * PAGE), "munmap failed");
}

static void fail(void)
{
    char *block = map(NULL, 2 * PAGE, 0);
    check(map(NULL, 0, 0) == MAP_FAILED && errno == EINVAL, "a length of 0 was taken");
    check(map(NULL, SIZE_MAX, 0) == MAP_FAILED && errno == ENOMEM, "all memory was given");
    check(mmap(NULL, PAGE, PROT_READ, MAP_PRIVATE, -1, 0) == MAP_FAILED && errno == EBADF,
          "no file");
    check(munmap(block + 1, PAGE) && errno == EINVAL, "half a page was unmapped");
    check(mremap(block, PAGE, 2 * PAGE, 0) == MAP_FAILED && errno == ENOMEM,
          "it grew over another");
    errno = UNTOUCHED;
    block[0] = block[PAGE] = 1;
    check(!munmap(block, 2 * PAGE) && errno == UNTOUCHED, "munmap changed errno");
}

int main(void)
{
    refill_a_hole();
    cut_and_cover();
    refill_a_hole();
    move();
    fail();
    burn(60);
    puts("ok");
}
