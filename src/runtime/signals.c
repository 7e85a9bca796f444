#include "runtime/signals.h"

#include "runtime/lane.h"
#include "runtime/sys.h"
#include "runtime/thread.h"

#include <errno.h>
#include <sys/auxv.h>

enum {
    SA_RESTORER_FLAG = 0x04000000,
    AT_SIGNAL_FRAME_BYTES = 51,      // AT_MINSIGSTKSZ, from Linux 5.14.
    USUAL_SIGNAL_FRAME_BYTES = 3632, // With AVX-512.
    HANDLER_BYTES = 2048,            // The most stack that a sample takes above the kernel's frame.
};

static const uint64_t sample_bit = (uint64_t)1 << (SAMPLE_SIGNAL - 1);

// glibc's sigaction refuses the signal.
struct kernel_action {
    void (*handler)(int, siginfo_t *, void *);
    unsigned long flags;
    void (*restorer)(void);
    uint64_t mask;
};

static void (*sample_handler)(const ucontext_t *);
static void (*glibc_handler)(int, siginfo_t *, void *);

// The stack that this thread was lent, which outlives its lane in the child of a fork.
static __thread void *lent_stack;

static void on_signal(int number, siginfo_t *info, void *context)
{
    if (info->si_code == SI_TIMER || info->si_code > 0) // perf's signals have a POLL_ code.
        sample_handler(context);
    else if (glibc_handler)
        glibc_handler(number, info, context);
}

void signals_reclaim(void)
{
    struct kernel_action action = {0};
    if (!sample_handler || SYS(rt_sigaction, SAMPLE_SIGNAL, NULL, &action, sizeof action.mask) ||
        action.handler == on_signal)
        return;
    if (action.flags & SA_SIGINFO && (uintptr_t)action.handler > (uintptr_t)SIG_IGN)
        glibc_handler = action.handler;
    action =
        (struct kernel_action){on_signal, SA_SIGINFO | SA_RESTART | SA_ONSTACK | SA_RESTORER_FLAG,
                               arch_return_from_signal, UINT64_MAX};
    SYS(rt_sigaction, SAMPLE_SIGNAL, &action, NULL, sizeof action.mask);
}

static stack_t current_stack(void)
{
    stack_t stack = {0};
    SYS(sigaltstack, NULL, &stack);
    return stack;
}

void signals_claim(void (*on_sample)(const ucontext_t *context))
{
    sample_handler = on_sample;
    signals_reclaim();
    if (!(current_stack().ss_flags & SS_ONSTACK))
        SYS(rt_sigprocmask, SIG_UNBLOCK, &sample_bit, NULL, sizeof sample_bit);
}

static bool is_lent(const stack_t *stack)
{
    return lent_stack && stack->ss_sp == lent_stack;
}

static void install_lent_stack(void)
{
    SYS(sigaltstack, (&(stack_t){.ss_sp = lent_stack, .ss_size = LANE_SIGNAL_STACK_BYTES}), NULL);
}

void signals_lend_stack(void *stack)
{
    if (lent_stack)
        return;
    lent_stack = stack;
    if (current_stack().ss_flags & SS_DISABLE)
        install_lent_stack();
}

bool signals_take_back_stack(void)
{
    stack_t stack = current_stack();
    if (is_lent(&stack) && SYS(sigaltstack, &(stack_t){.ss_flags = SS_DISABLE}, NULL))
        return false;
    lent_stack = NULL;
    return true;
}

static bool has_room_for_sample(const stack_t *stack)
{
    int program_errno = errno;
    size_t frame_bytes = getauxval(AT_SIGNAL_FRAME_BYTES);
    errno = program_errno;
    return stack->ss_size >= (frame_bytes ? frame_bytes : USUAL_SIGNAL_FRAME_BYTES) + HANDLER_BYTES;
}

// A thread has one alternate stack. Samples use the program's while it has one that is large
// enough.
WRAPPER(int, sigaltstack, const stack_t *wanted, stack_t *old)
{
    int result = FORWARD(int, sigaltstack, wanted, old);
    if (result || !lent_stack)
        return result;
    if (old && is_lent(old))
        *old = this_thread.small_altstack.ss_size ? this_thread.small_altstack
                                                  : (stack_t){.ss_flags = SS_DISABLE};
    if (wanted) {
        stack_t now = current_stack();
        bool is_usable = has_room_for_sample(&now);
        this_thread.small_altstack = is_usable ? (stack_t){0} : now;
        if (!is_usable)
            install_lent_stack();
    }
    return 0;
}

// An alternate stack is sized for one handler, so no sample may come on top of that.
WRAPPER(int, sigaction, int number, const struct sigaction *wanted, struct sigaction *old)
{
    struct sigaction masked;
    if (sample_handler && wanted && wanted->sa_flags & SA_ONSTACK) {
        masked = *wanted;
        masked.sa_mask.__val[0] |= sample_bit;
        wanted = &masked;
    }
    int result = FORWARD(int, sigaction, number, wanted, old);
    if (sample_handler && result == 0 && old && old->sa_flags & SA_ONSTACK)
        old->sa_mask.__val[0] &= ~sample_bit;
    return result;
}
