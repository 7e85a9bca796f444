// Relies on an alternate stack being used only by its own handlers: threads share one, and then it is unmapped.
// build: cc -O2 -g -Wall -Wextra -pthread -D_FORTIFY_SOURCE=2 "$SRC" -o "$OUT"
// run: "$OUT"
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <sys/mman.h>

#include "guest.h"

enum { BYTES = 64 << 10 };
static char *shared;
static sigjmp_buf back;

static void jump_back(int sig)
{
    siglongjmp(back, sig);
}

static void *work(void *jumps)
{
    check(!sigaltstack(&(stack_t){.ss_sp = shared, .ss_size = BYTES}, NULL), "sigaltstack failed");
    // The stack was mapped before this thread's own, so a fortified jump from it goes downward.
    if (jumps && !sigsetjmp(back, 1))
        raise(SIGUSR1);
    burn(200);
    return NULL;
}

int main(void)
{
    pthread_t threads[2];
    shared = mmap(NULL, BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    sigaction(SIGUSR1, &(struct sigaction){.sa_handler = jump_back, .sa_flags = SA_ONSTACK}, NULL);
    for (size_t i = 0; i < 2; i++)
        check(!pthread_create(&threads[i], NULL, work, (void *)i), "pthread_create failed");
    work(NULL);
    for (size_t i = 0; i < 2; i++)
        pthread_join(threads[i], NULL);
    munmap(shared, BYTES);
    burn(200);
    puts("ok");
}
