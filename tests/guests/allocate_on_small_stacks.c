// Relies on allocating and mapping with only 2 KiB of stack: in a coroutine, as a thread's first call too, and on a signal stack.
// build: cc -O2 -g -Wall -Wextra -pthread -fno-builtin "$SRC" -o "$OUT" -Wl,-z,now
// run: "$OUT"
#include <pthread.h>
#include <signal.h>
#include <sys/mman.h>
#include <ucontext.h>

#include "guest.h"

enum { PAGE = 4096, SPARE = 2 << 10, SIGNAL_STACK = 64 << 10, BLOCKS = 3000 };
static void *blocks[BLOCKS];
static volatile sig_atomic_t rounds;

static void allocate(void)
{
    for (int i = 0; i < BLOCKS; i++)
        blocks[i] = i % 2 ? malloc(i) : realloc(calloc(1, 8), i + 1);
    for (int i = 0; i < BLOCKS; i++)
        free(blocks[i]);
    munmap(mmap(NULL, PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0), PAGE);
    rounds++;
}

// Nothing can be read on either side of the page that it gives.
static char *guarded_page(void)
{
    char *area = mmap(NULL, 33 * PAGE, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    check(area != MAP_FAILED && !mprotect(area + 16 * PAGE, PAGE, PROT_READ | PROT_WRITE),
          "no page");
    return area + 16 * PAGE;
}

static void *run_coroutine(void *stack)
{
    ucontext_t caller, coroutine;
    getcontext(&coroutine);
    coroutine.uc_stack = (stack_t){.ss_sp = stack, .ss_size = SPARE};
    coroutine.uc_link = &caller;
    makecontext(&coroutine, allocate, 0);
    swapcontext(&caller, &coroutine);
    return NULL;
}

static void on_signal(int number)
{
    (void)number;
    allocate();
}

int main(void)
{
    static char signal_stack[SIGNAL_STACK];
    run_coroutine(guarded_page());
    for (int i = 0; i < 3; i++) {
        pthread_t thread;
        check(!pthread_create(&thread, NULL, run_coroutine, guarded_page()) &&
                  !pthread_join(thread, NULL),
              "a thread failed");
    }
    sigaltstack(&(stack_t){.ss_sp = signal_stack, .ss_size = SIGNAL_STACK}, NULL);
    sigaction(SIGUSR1, &(struct sigaction){.sa_handler = on_signal, .sa_flags = SA_ONSTACK}, NULL);
    raise(SIGUSR1);
    check(rounds == 5, "a round was left out");
    burn(60);
    puts("ok");
}
