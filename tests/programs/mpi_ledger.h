// Lets an MPI test program say what a profile of it must hold. Each rank writes ledger.RANK:
//
//     call CALLER NAME IN_BYTES OUT_BYTES FILE
//     pair SENDER RECEIVER BYTES
//
// With -DLARGE the calls made through DO_C take their large-count form.
#pragma once

#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>

#ifdef LARGE
typedef MPI_Count count_type;
typedef MPI_Aint offset_type;
#define SIZED(name) name##_c
#else
typedef int count_type;
typedef int offset_type;
#define SIZED(name) name
#endif

#define CHECK(condition) ledger_check(condition, #condition, __LINE__)
#define BOOK(in, out, name) ledger_call(__func__, #name, in, out)
#define DO(in, out, name, ...) (BOOK(in, out, name), CHECK(name(__VA_ARGS__) == MPI_SUCCESS))
#define DO_C(in, out, name, ...) \
    (BOOK(in, out, name), CHECK(SIZED(name)(__VA_ARGS__) == MPI_SUCCESS))
#define WAIT(request) DO(0, 0, MPI_Wait, request, MPI_STATUS_IGNORE)

static int rank, size;
static int next, previous; // On a ring of all ranks.
static FILE *ledger;
static const char *ledger_file = "-";

static inline void ledger_check(int is_true, const char *condition, int line)
{
    if (is_true)
        return;
    fprintf(stderr, "line %d: not true: %s\n", line, condition);
    _Exit(1);
}

static inline void ledger_call(const char *caller, const char *name, long in, long out)
{
    fprintf(ledger, "call %s %s %ld %ld %s\n", caller, name, in, out, ledger_file);
}

static inline void ledger_pair(int sender, int receiver, long bytes)
{
    fprintf(ledger, "pair %d %d %ld\n", sender, receiver, bytes);
}

static inline void ledger_open(MPI_Comm everyone)
{
    MPI_Comm_rank(everyone, &rank);
    MPI_Comm_size(everyone, &size);
    next = (rank + 1) % size;
    previous = (rank + size - 1) % size;
    char name[32];
    snprintf(name, sizeof name, "ledger.%d", rank);
    ledger = fopen(name, "w");
    CHECK(ledger != NULL);
}

static inline void ledger_start(void)
{
    MPI_Init(NULL, NULL);
    ledger_open(MPI_COMM_WORLD);
    BOOK(0, 0, MPI_Init);
}

static inline int ledger_finish(void)
{
    BOOK(0, 0, MPI_Finalize);
    MPI_Finalize();
    return fclose(ledger) != 0;
}
