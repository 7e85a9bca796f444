#include "base/memory.h"

#include <err.h>
#include <string.h>

void memory_ran_out(void)
{
    errx(125, "out of memory. Run the command again where more memory is free");
}

static void *checked(void *block)
{
    if (!block)
        memory_ran_out();
    return block;
}

void *memory_zeroed(size_t count, size_t size)
{
    return checked(calloc(count ? count : 1, size));
}

void *memory_resize(void *block, size_t count, size_t size)
{
    return checked(reallocarray(block, count ? count : 1, size));
}

char *string_copy(const char *string)
{
    return checked(strdup(string));
}
