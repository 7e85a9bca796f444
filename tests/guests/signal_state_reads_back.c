// Relies on handlers, flags, masks and alternate stacks reading back as they were set, and on SA_ONSTACK meaning the ordinary stack while there is no other.
// build: cc -O2 -g -Wall -Wextra -pthread "$SRC" -o "$OUT"
// run: "$OUT"
#define _GNU_SOURCE
#include <errno.h>
#include <pthread.h>
#include <signal.h>

#include "guest.h"

enum { FLAGS = SA_SIGINFO | SA_ONSTACK | SA_RESTART | SA_NODEFER };
static char alternate[64 << 10];
static char *volatile handler_frame;
static volatile int handler_stack_flags, refused_change;

static __attribute__((noinline)) void use_a_megabyte_of_stack(void)
{
    volatile char frame[1 << 20];
    for (size_t i = sizeof frame; i > 0; i -= 512)
        frame[i - 1] = 1;
}

static void handler(int sig, siginfo_t *info, void *context)
{
    sigset_t mask;
    stack_t stack;
    pthread_sigmask(SIG_BLOCK, NULL, &mask);
    check(info->si_signo == sig && context, "the handler got the wrong arguments");
    check(sigismember(&mask, SIGUSR2) && !sigismember(&mask, sig) && !sigismember(&mask, SIGTERM),
          "the handler ran with the wrong mask");
    sigaltstack(NULL, &stack);
    handler_frame = __builtin_frame_address(0);
    handler_stack_flags = stack.ss_flags;
    if (stack.ss_flags == SS_DISABLE)
        use_a_megabyte_of_stack();
    else
        refused_change = sigaltstack(&(stack_t){.ss_flags = SS_DISABLE}, NULL) && errno == EPERM;
    burn(10);
}

static void *exercise(void *arg)
{
    stack_t own = {.ss_sp = alternate, .ss_size = sizeof alternate}, seen;
    raise(SIGUSR1);
    check(handler_stack_flags == SS_DISABLE,
          "there is an alternate stack that the program never set");
    check((size_t)((char *)__builtin_frame_address(0) - handler_frame) < 64 << 10,
          "the handler left the ordinary stack");
    check(sigaltstack(&(stack_t){.ss_sp = alternate, .ss_size = 100}, NULL) && errno == ENOMEM,
          "a stack that is too small was accepted");
    check(!sigaltstack(&own, NULL) && !sigaltstack(NULL, &seen), "sigaltstack failed");
    check(seen.ss_sp == alternate && seen.ss_size == sizeof alternate && !seen.ss_flags,
          "the alternate stack reads back wrong");
    raise(SIGUSR1);
    check(handler_stack_flags == SS_ONSTACK && refused_change,
          "the handler was not told that it is on the alternate stack");
    check((size_t)(handler_frame - alternate) < sizeof alternate,
          "the handler ran on another stack");
    check(!sigaltstack(&(stack_t){.ss_flags = SS_DISABLE}, &seen) && seen.ss_sp == alternate,
          "the alternate stack was not handed back");
    return arg;
}

int main(void)
{
    struct sigaction action = {.sa_sigaction = handler, .sa_flags = FLAGS}, seen;
    sigaddset(&action.sa_mask, SIGUSR2);
    for (int round = 0; round < 8; round++) {
        pthread_t thread;
        check(!sigaction(SIGUSR1, &action, NULL) && !sigaction(SIGUSR1, NULL, &seen),
              "sigaction failed");
        check(seen.sa_sigaction == handler && (seen.sa_flags & (FLAGS | SA_RESETHAND)) == FLAGS,
              "the action reads back wrong");
        check(sigismember(&seen.sa_mask, SIGUSR2) && !sigismember(&seen.sa_mask, SIGTERM),
              "the mask reads back wrong");
        exercise(NULL);
        check(!pthread_create(&thread, NULL, exercise, NULL) && !pthread_join(thread, NULL),
              "a thread failed");
        check((void *)signal(SIGUSR1, SIG_IGN) == (void *)handler,
              "signal returned another handler");
        check(!sigaction(SIGUSR1, NULL, &seen) && seen.sa_handler == SIG_IGN &&
                  !(seen.sa_flags & SA_ONSTACK),
              "old flags outlived signal");
    }
    action.sa_flags |= SA_RESETHAND;
    check(!sigaction(SIGUSR1, &action, NULL) && !raise(SIGUSR1), "sigaction failed");
    check(!sigaction(SIGUSR1, NULL, &seen) && seen.sa_handler == SIG_DFL,
          "a one-shot handler stayed");
    puts("ok");
}
