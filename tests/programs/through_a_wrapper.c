// Two functions hold memory for a while, and both get it from a third.
#include <stdlib.h>
#include <unistd.h>

enum { MIB = 1 << 20 };

static void *xmalloc(size_t size)
{
    void *block = malloc(size);
    if (!block)
        abort();
    return block;
}

static void *make_large(void)
{
    return xmalloc((size_t)6 * MIB);
}

static void *make_small(void)
{
    return xmalloc((size_t)2 * MIB);
}

int main(void)
{
    void *large = make_large(), *small = make_small();
    usleep(100000);
    free(small);
    free(large);
}
