#include "runtime/signal_stack.h"

#include "runtime/recording.h"
#include "runtime/signals.h"
#include "runtime/sys.h"
#include "runtime/thread.h"
#include "runtime/wrapper.h"

#include <errno.h>
#include <signal.h>
#include <string.h>
#include <sys/auxv.h>

enum {
    AT_SIGNAL_FRAME_BYTES = 51,      // AT_MINSIGSTKSZ, from Linux 5.14.
    USUAL_SIGNAL_FRAME_BYTES = 3632, // With AVX-512.
    HANDLER_BYTES = 2048, // The most stack that a sample takes beside the kernel's frame.
};

static __thread char *lent_stack;    // It outlives its lane in the child of a fork.
static __thread stack_t small_stack; // The program's, if that is too small to be installed.

// The program's SA_ONSTACK handlers. The kernel has arch_enter_handler in their place.
static void *handlers[NSIG];

static stack_t current_stack(void)
{
    stack_t stack = {0};
    SYS(sigaltstack, NULL, &stack);
    return stack;
}

bool signal_stack_is_in_use(void)
{
    return current_stack().ss_flags & SS_ONSTACK;
}

static bool is_lent(const stack_t *stack)
{
    return lent_stack && stack->ss_sp == lent_stack;
}

static void install_lent_stack(void)
{
    SYS(sigaltstack, (&(stack_t){.ss_sp = lent_stack, .ss_size = SIGNAL_STACK_BYTES}), NULL);
}

void signal_stack_lend(void *stack)
{
    if (lent_stack)
        return;
    lent_stack = stack;
    if (current_stack().ss_flags & SS_DISABLE)
        install_lent_stack();
}

bool signal_stack_take_back(void)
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
        *old = small_stack.ss_size ? small_stack : (stack_t){.ss_flags = SS_DISABLE};
    if (wanted) {
        stack_t now = current_stack();
        bool is_usable = has_room_for_sample(&now);
        small_stack = is_usable ? (stack_t){0} : now;
        if (!is_usable)
            install_lent_stack();
    }
    return 0;
}

// Alone, an SA_ONSTACK handler runs on the ordinary stack of a thread that has no other. So a frame
// that the kernel has built on the lent stack is moved to there. Called by arch_enter_handler.
struct handler_entry signal_stack_place_handler(int number, ucontext_t *context, char *frame)
{
    struct handler_entry entry = {__atomic_load_n(&handlers[number], __ATOMIC_RELAXED), 0};
    size_t bytes = lent_stack + SIGNAL_STACK_BYTES - frame;
    if (!lent_stack || bytes > SIGNAL_STACK_BYTES || small_stack.ss_size ||
        !arch_is_signal_frame(frame, context) ||
        !stack_holds(this_thread.stack, arch_context_sp(context)))
        return entry;
    entry.shift = arch_shift_signal_frame(context, (uintptr_t)frame + bytes);
    memcpy(frame + entry.shift, frame, bytes);
    signals_unblock();
    return entry;
}

static void *as_program_set_it(void *handler, void *wrapped)
{
    return handler == (void *)arch_enter_handler ? wrapped : handler;
}

static void *wrapped_handler(int number)
{
    return (unsigned)number < NSIG ? __atomic_load_n(&handlers[number], __ATOMIC_RELAXED) : NULL;
}

// The program's own alternate stack is sized for one handler, so no sample may come on top of that.
WRAPPER(int, sigaction, int number, const struct sigaction *wanted, struct sigaction *old)
{
    struct sigaction changed;
    void *wrapped = wrapped_handler(number);
    if (recording.process && (unsigned)number < NSIG && wanted && wanted->sa_flags & SA_ONSTACK &&
        (uintptr_t)wanted->sa_handler > (uintptr_t)SIG_IGN) {
        changed = *wanted;
        changed.sa_handler = arch_enter_handler;
        changed.sa_mask.__val[0] |= SAMPLE_SIGNAL_BIT;
        __atomic_store_n(&handlers[number], as_program_set_it(wanted->sa_handler, wrapped),
                         __ATOMIC_RELAXED);
        wanted = &changed;
    }
    int result = FORWARD(int, sigaction, number, wanted, old);
    if (result == 0 && old && old->sa_handler == arch_enter_handler) {
        old->sa_handler = wrapped;
        old->sa_mask.__val[0] &= ~SAMPLE_SIGNAL_BIT;
    }
    return result;
}

#define WRAP_SIGNAL(name)                                                                          \
    WRAPPER(void *, name, int number, void *handler)                                               \
    {                                                                                              \
        return as_program_set_it(FORWARD(void *, name, number, handler), wrapped_handler(number)); \
    }

WRAP_SIGNAL(signal)
WRAP_SIGNAL(bsd_signal)
WRAP_SIGNAL(sysv_signal)
WRAP_SIGNAL(__sysv_signal)
WRAP_SIGNAL(sigset)
