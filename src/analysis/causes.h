// The main cause of some waiting: one function, on the ranks that spend longer in it.
#pragma once

#include "analysis/waits.h"

#define AUTO_CAUSE AUTO(cause_deinit)

struct delays {
    VECTOR(const struct delay *) all;
};

// A zeroed cause is none.
struct cause {
    struct delays delays; // Those that it accounts for.
    struct number_set ranks;
    uint32_t path; // The heaviest in that function; 0 if the ranks were late with no code to blame.
    enum activity activity;
    double time_s;
    double indirect_s;
};

// Takes the delays of the main cause out of the list.
struct cause cause_take(const struct profile *profile, struct delays *delays);
// That of one site's waiting.
struct cause cause_of_site(const struct profile *profile, const struct wait_site *site);
void cause_deinit(struct cause *cause);

// The function of the program that answers for time spent at a path, as its line does.
uint32_t cause_function_of(const struct profile *profile, uint32_t path);
