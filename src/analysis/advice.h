// Advice: what to change, and the wall time that it would save. Each kind has a rule in advice/.
#pragma once

#include "analysis/profile.h"

struct advice {
    const char *kind;
    const char
        *evidence; // Whole sentences. The first says what is wrong and where, and can stand alone.
    const char *change; // Whole sentences: what to try.
    const char *ranks;
    const struct frame *stack;
    double gain_s;
    bool gain_is_bound;
};

// Adds it as a finding, unless it would gain too little to be worth the user's time.
void advice_give(const struct profile *profile, struct document *document, struct advice advice);
