// Finds the cost of a timed call without unwinding. A call's frame address and return address pick
// some remembered paths. They alone would confuse callers of equal depth, so a path is taken only
// if every word of the stack that its walk depended on is unchanged.
#pragma once

#include "runtime/paths.h"
#include "runtime/wrapper.h"

enum { CALL_SITE_CHAINS = 1024, CALL_SITE_BYTES = 512 << 10, WITNESS_GROUP = 8 };

struct call_site {
    struct call_site *next;
    void *const *frame;
    const struct operation *operation;
    struct raw_cost *cost;  // For the file that was last used from here.
    uint32_t witness_count; // A multiple of WITNESS_GROUP.
    struct witness witnesses[];
};

struct call_sites {
    uint64_t generation;
    size_t used_bytes;
    struct call_site *chains[CALL_SITE_CHAINS];
    _Alignas(struct call_site) char bytes[CALL_SITE_BYTES]; // Emptied when it is full.
};

void call_sites_clear(struct call_sites *sites);
// Remembers the walk that was just made from `frame`, if it can be checked again.
void call_sites_add(struct call_sites *sites, void *const *frame, const struct operation *operation,
                    const struct unwinder *unwinder, struct raw_cost *cost);

static inline struct call_site **call_sites_chain(struct call_sites *sites, void *const *frame)
{
    return &sites->chains[hash_words((uintptr_t)frame[1] ^ (uintptr_t)frame << 16, 0) %
                          CALL_SITE_CHAINS];
}

// Few taken branches, since each pushes the program's own out of the CPU's history.
static inline bool call_site_holds(const struct call_site *site)
{
    const struct witness *witness = site->witnesses, *end = witness + site->witness_count;
    for (; witness < end; witness += WITNESS_GROUP) {
#pragma GCC unroll 8
        for (int i = 0; i < WITNESS_GROUP; i++)
            if (UNLIKELY(*witness[i].address != witness[i].value))
                return false;
    }
    return true;
}

static inline struct call_site *call_sites_find(struct call_sites *sites, void *const *frame,
                                                const struct operation *operation)
{
    if (!mappings_are_current(sites->generation))
        return NULL;
    struct call_site *site = *call_sites_chain(sites, frame);
    while (site && !(site->frame == frame && site->operation == operation && call_site_holds(site)))
        site = site->next;
    return site;
}
