// Relies on malloc giving over half of a 128 MiB limit on address space, then failing cleanly, and working again after free.
// build: cc -O2 -g -Wall -Wextra -pthread -fno-builtin "$SRC" -o "$OUT"
// run: sh -c 'ulimit -v 131072 && exec "$OUT"'
#include <errno.h>
#include <pthread.h>

#include "guest.h"

enum { SIZE = 500, ENOUGH = 64 << 20 };
static pthread_barrier_t barrier;

struct link {
    struct link *next;
};

static size_t fill(struct link **list, size_t size)
{
    size_t bytes = 0;
    errno = 0;
    for (struct link *link; (link = malloc(size)); *list = link, bytes += size)
        link->next = *list;
    check(errno == ENOMEM, "malloc failed without ENOMEM");
    return bytes;
}

static void empty(struct link *list)
{
    for (struct link *next; list; list = next) {
        next = list->next;
        free(list);
    }
}

// It first calls the allocator when there is no room left.
static void *free_late(void *list)
{
    pthread_barrier_wait(&barrier);
    empty(*(struct link **)list);
    free(malloc(SIZE));
    return NULL;
}

int main(void)
{
    struct link *list = NULL;
    pthread_t thread;
    pthread_barrier_init(&barrier, NULL, 2);
    check(!pthread_create(&thread, NULL, free_late, &list), "no thread");
    burn(40);
    check(fill(&list, SIZE) > ENOUGH, "something else took half of the address space");
    fill(&list, sizeof *list);
    pthread_barrier_wait(&barrier);
    pthread_join(thread, NULL);
    list = NULL;
    check(fill(&list, SIZE) > ENOUGH, "what was freed did not come back");
    empty(list);
    puts("ok");
}
