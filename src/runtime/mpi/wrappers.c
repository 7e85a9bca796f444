// Makes the description of each call, and the functions that the runtime exports, from calls.def.
//
// Both MPI_X and PMPI_X are defined, since most Fortran bindings call only the second.
#include "runtime/mpi/completion.h"
#include "runtime/mpi/files.h"
#include "runtime/mpi/requests.h"
#include "runtime/mpi/rules.h"
#include "runtime/mpi/trace/handlers.h"
#include "runtime/mpi/world.h"

// LIST_2(word) is `word a, word b`, and LIST_2() is `a, b`.
// NOLINTBEGIN(bugprone-macro-parentheses)
#define LIST_1(type) type a
#define LIST_2(type) LIST_1(type), type b
#define LIST_3(type) LIST_2(type), type c
#define LIST_4(type) LIST_3(type), type d
#define LIST_5(type) LIST_4(type), type e
#define LIST_6(type) LIST_5(type), type f
#define LIST_7(type) LIST_6(type), type g
#define LIST_8(type) LIST_7(type), type h
#define LIST_9(type) LIST_8(type), type i
#define LIST_10(type) LIST_9(type), type j
#define LIST_11(type) LIST_10(type), type k
#define LIST_12(type) LIST_11(type), type l
#define LIST_13(type) LIST_12(type), type m
// NOLINTEND(bugprone-macro-parentheses)
// The first argument is in a register, so a call without any can do no harm by passing it on.
#define LIST_0 LIST_1

#define EXPORT(symbol, name, count, variant)                                               \
    WRAPPER(int, symbol, LIST_##count(word))                                               \
    {                                                                                      \
        word arguments[MPI_PADDED(count)] = {LIST_##count()};                              \
        return mpi_intercept(&row_##name, variant, arguments, __builtin_frame_address(0)); \
    }

#define CALL(name, count, kind, handler, rule, when, tracing)                                \
    static const struct mpi_call row_##name = {{"MPI_" #name, RAW_MPI_##kind},               \
                                               handler,                                      \
                                               rule,                                         \
                                               tracing,                                      \
                                               count,                                        \
                                               when,                                         \
                                               (void * [(MPI_SHIFTED | MPI_LARGE) + 1]){0}}; \
    EXPORT(MPI_##name, name, count, MPI_PLAIN)                                               \
    EXPORT(PMPI_##name, name, count, MPI_SHIFTED)
#define CALL_C(name, count, ...)                   \
    CALL(name, count, __VA_ARGS__)                 \
    EXPORT(MPI_##name##_c, name, count, MPI_LARGE) \
    EXPORT(PMPI_##name##_c, name, count, MPI_LARGE | MPI_SHIFTED)
#include "runtime/mpi/calls.def"
