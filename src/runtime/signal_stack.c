#include "runtime/signal_stack.h"

#include "runtime/recording.h"
#include "runtime/signals.h"
#include "runtime/sys.h"
#include "runtime/thread.h"
#include "runtime/wrapper.h"

#include <errno.h>
#include <signal.h>
#include <string.h>

enum {
    STACK_DISARMS_ITSELF = (int)(1U << 31), // SS_AUTODISARM
    SMALLEST_STACK_BYTES = 2048,            // The kernel's MINSIGSTKSZ.
};

static __thread char *lent_stack;       // It outlives its lane in the child of a fork.
static __thread stack_t programs_stack; // Of size 0 if it has none.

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

bool signal_stack_is_programs(uintptr_t address)
{
    return address - (uintptr_t)programs_stack.ss_sp < programs_stack.ss_size;
}

static bool is_installed(void)
{
    return lent_stack && current_stack().ss_sp == lent_stack;
}

// One that disarms itself during a handler needs the kernel, and samples then share it.
static void take_over(void)
{
    stack_t found = current_stack();
    bool is_taken =
        !(found.ss_flags & STACK_DISARMS_ITSELF) &&
        SYS(sigaltstack, (&(stack_t){.ss_sp = lent_stack, .ss_size = SIGNAL_STACK_BYTES}), NULL) ==
            0;
    programs_stack = is_taken ? found : (stack_t){0};
}

void signal_stack_lend(void *stack)
{
    if (lent_stack)
        return;
    lent_stack = stack;
    take_over();
}

static stack_t as_program_sees_it(uintptr_t sp)
{
    stack_t stack = programs_stack;
    stack.ss_flags = !stack.ss_size ? SS_DISABLE : signal_stack_is_programs(sp) ? SS_ONSTACK : 0;
    return stack;
}

bool signal_stack_take_back(void)
{
    stack_t stack = as_program_sees_it(0);
    if (is_installed() && SYS(sigaltstack, &stack, NULL))
        return false;
    lent_stack = NULL;
    programs_stack = (stack_t){0};
    return true;
}

// Gives the error that the kernel would.
static int change_programs_stack(const stack_t *wanted, int flags_now)
{
    stack_t stack;
    if (!sys_peek(&stack, (uintptr_t)wanted, sizeof stack))
        return EFAULT;
    int mode = stack.ss_flags & ~STACK_DISARMS_ITSELF;
    if (flags_now == SS_ONSTACK)
        return EPERM;
    if (mode && mode != SS_DISABLE && mode != SS_ONSTACK)
        return EINVAL;
    if (mode != SS_DISABLE && stack.ss_size < SMALLEST_STACK_BYTES)
        return ENOMEM;
    bool needs_kernel = mode != SS_DISABLE && mode != stack.ss_flags;
    programs_stack = mode == SS_DISABLE || needs_kernel ? (stack_t){0} : stack;
    return needs_kernel ? (int)-SYS(sigaltstack, &stack, NULL) : 0;
}

WRAPPER(int, sigaltstack, const stack_t *wanted, stack_t *old)
{
    if (!is_installed()) {
        int result = FORWARD(int, sigaltstack, wanted, old);
        if (result == 0 && wanted && lent_stack)
            take_over();
        return result;
    }
    stack_t before = as_program_sees_it((uintptr_t)__builtin_frame_address(0));
    int failure = wanted ? change_programs_stack(wanted, before.ss_flags) : 0;
    if (!failure && old && SYS(sigaltstack, NULL, old))
        failure = EFAULT;
    if (failure)
        errno = failure;
    else if (old)
        *old = before;
    return failure ? -1 : 0;
}

// Where a handler's frame of this size would end without assay, or 0 if it is to stay where it is.
static uintptr_t natural_place(uintptr_t sp, size_t bytes)
{
    uintptr_t bottom = (uintptr_t)programs_stack.ss_sp, below_sp = sp - ARCH_RED_ZONE_BYTES;
    if (!programs_stack.ss_size)
        return stack_holds(this_thread.stack, sp) ? below_sp : 0;
    uintptr_t place = signal_stack_is_programs(sp) ? below_sp : bottom + programs_stack.ss_size;
    return place > bottom + bytes + ARCH_SIGNAL_FRAME_ALIGNMENT ? place : 0;
}

// Called by arch_enter_handler, with the frame that the kernel has built.
struct handler_entry signal_stack_place_handler(int number, ucontext_t *context, char *frame)
{
    struct handler_entry entry = {__atomic_load_n(&handlers[number], __ATOMIC_RELAXED), 0};
    uintptr_t top = (uintptr_t)lent_stack + SIGNAL_STACK_BYTES, bytes = top - (uintptr_t)frame;
    if (!lent_stack || bytes > SIGNAL_STACK_BYTES || !arch_is_signal_frame(frame, context) ||
        top - arch_context_sp(context) <= SIGNAL_STACK_BYTES)
        return entry;
    uintptr_t place = natural_place(arch_context_sp(context), bytes);
    if (place) {
        entry.shift = arch_shift_signal_frame(context, top, place);
        memcpy(frame + entry.shift, frame, bytes);
    }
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

// Samples are held off until it is known that the handler will not share a stack with them.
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
