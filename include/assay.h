/* Named regions, and start and stop of recording, for programs that run under assay.
 *
 *     assay_region_begin("solve");  ...  assay_region_end("solve");
 *     assay_stop();  ...  assay_start();
 *     assay::region guard("solve");      (C++: the region ends with the scope)
 *
 * A region belongs to the thread that begins it, and its name is copied. assay_stop and
 * assay_start act on the whole process. There is nothing to link, and without assay the calls do
 * nothing. This file may be copied into a program: every later assay understands it.
 *
 * SPDX-License-Identifier: MIT */
#ifndef ASSAY_H
#define ASSAY_H

#if defined(__GNUC__) && defined(__linux__)

/* Names that end in an underscore are not for programs.
 *
 * The C library's nl_langinfo gives "" for an item that it does not know, and changes nothing.
 * Under assay, this item gives the table instead. The table only ever gains members. */
#define ASSAY_ITEM_ 0x61737379

struct assay_table_ {
    char version; /* From 1. */
    unsigned (*begin)(const char *name, __SIZE_TYPE__ length);
    void (*end)(const char *name, __SIZE_TYPE__ length);
    void (*end_begun)(unsigned what_begin_gave);
    void (*start)(void);
    void (*stop)(void);
};

/* Were these calls inlined, a compiler could give their lines to the program's code that follows,
 * as GCC does to the start of an OpenMP region. */
#define ASSAY_APART_ __attribute__((__noinline__, __unused__))

/* <langinfo.h> would define macros such as ERA and DAY_1 in the program. */
extern char *assay_ask_(int item) __asm__("nl_langinfo") __attribute__((__visibility__("default")));

static __inline__ int assay_find_(const struct assay_table_ **table)
{
    static char *known;
    char *answer = __atomic_load_n(&known, __ATOMIC_RELAXED);
    if (!answer) {
        answer = assay_ask_(ASSAY_ITEM_);
        __atomic_store_n(&known, answer, __ATOMIC_RELAXED);
    }
    __builtin_memcpy(table, &answer, sizeof answer);
    return answer && *answer;
}

static __inline__ unsigned assay_begin_(const char *name)
{
    const struct assay_table_ *table;
    return assay_find_(&table) && name ? table->begin(name, __builtin_strlen(name)) : 0;
}

static __inline__ void assay_end_begun_(unsigned begun)
{
    const struct assay_table_ *table;
    if (begun && assay_find_(&table))
        table->end_begun(begun);
}

static ASSAY_APART_ void assay_region_begin(const char *name)
{
    assay_begin_(name);
}

static ASSAY_APART_ void assay_region_end(const char *name)
{
    const struct assay_table_ *table;
    if (assay_find_(&table) && name)
        table->end(name, __builtin_strlen(name));
}

static ASSAY_APART_ void assay_start(void)
{
    const struct assay_table_ *table;
    if (assay_find_(&table))
        table->start();
}

static ASSAY_APART_ void assay_stop(void)
{
    const struct assay_table_ *table;
    if (assay_find_(&table))
        table->stop();
}

#else /* Where assay does not run, a program still builds. */

#define ASSAY_APART_
#define assay_begin_(name) ((void)(name), 0U)
#define assay_end_begun_(begun) ((void)(begun))
#define assay_region_begin(name) ((void)(name))
#define assay_region_end(name) ((void)(name))
#define assay_start() ((void)0)
#define assay_stop() ((void)0)

#endif

#ifdef __cplusplus
extern "C++" {
namespace assay
{

/* The name need not outlive the constructor. */
class region
{
  public:
    ASSAY_APART_ explicit region(const char *name) : begun_(assay_begin_(name))
    {
    }
    ASSAY_APART_ ~region()
    {
        assay_end_begun_(begun_);
    }

  private:
    region(const region &);
    region &operator=(const region &);
    unsigned begun_;
};

} /* namespace assay */
}
#endif

#endif
