// Calls in which glibc starts a thread of its own, past the wrappers. With its first thread it
// takes the sampling signal back.
#include "runtime/signals.h"
#include "runtime/wrapper.h"

#define WRAP_THREAD_MAKER(name)                         \
    WRAPPER(int, name, SIX_WORDS)                       \
    {                                                   \
        int result = FORWARD(int, name, SIX_ARGUMENTS); \
        signals_reclaim();                              \
        return result;                                  \
    }

WRAP_THREAD_MAKER(timer_create)
WRAP_THREAD_MAKER(mq_notify)
WRAP_THREAD_MAKER(getaddrinfo_a)
WRAP_THREAD_MAKER(aio_read)
WRAP_THREAD_MAKER(aio_read64)
WRAP_THREAD_MAKER(aio_write)
WRAP_THREAD_MAKER(aio_write64)
WRAP_THREAD_MAKER(lio_listio)
WRAP_THREAD_MAKER(lio_listio64)
