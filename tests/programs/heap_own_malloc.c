// An allocator that is linked into the program, where nothing can come before it.
#include <stddef.h>

void *__libc_malloc(size_t bytes);

void *malloc(size_t bytes)
{
    return __libc_malloc(bytes);
}
