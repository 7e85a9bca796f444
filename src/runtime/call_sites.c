#include "runtime/call_sites.h"

#include "runtime/sys.h"

#include <string.h>

// To try more paths than this would cost as much as to unwind.
enum { LONGEST_CHAIN = 12 };

void call_sites_clear(struct call_sites *sites)
{
    if (sites->used_bytes)
        memset(sites->chains, 0, sizeof sites->chains);
    sites->used_bytes = 0;
}

static void shorten(struct call_site *chain)
{
    for (int length = 1; chain; length++, chain = chain->next)
        if (length == LONGEST_CHAIN)
            chain->next = NULL;
}

void call_sites_add(struct call_sites *sites, void *const *frame, const struct operation *operation,
                    const struct unwinder *unwinder, struct raw_cost *cost)
{
    if (!unwinder->is_witnessed)
        return;
    uint32_t count = unwinder->witness_count, even_count = count + count % 2;
    size_t bytes = sizeof(struct call_site) + even_count * sizeof(struct witness);
    if (sites->generation != unwinder->rules.generation ||
        sites->used_bytes + bytes > CALL_SITE_BYTES)
        call_sites_clear(sites);
    sites->generation = unwinder->rules.generation;
    struct call_site *site = (struct call_site *)(sites->bytes + sites->used_bytes);
    struct call_site **chain = call_sites_chain(sites, frame);
    sites->used_bytes += bytes;
    *site = (struct call_site){*chain, frame, operation, cost, even_count};
    memcpy(site->witnesses, unwinder->witnesses, count * sizeof(struct witness));
    site->witnesses[even_count - 1] = site->witnesses[count - 1];
    shorten(site);
    SIGNAL_FENCE();
    *chain = site;
}
