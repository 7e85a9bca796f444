// How far one clock is ahead of another, from the order that messages impose on their readings.
//
// What began at `t` on the first clock and ended at `u` on the second shows that the second is at
// most u - t ahead; the other way round gives a least. Only the convex hull of such bounds matters.
#pragma once

#include "base/vector.h"

#include <stdbool.h>

// Where no one line fits the whole run, each of these pieces may get its own.
enum { CLOCK_PIECES = 32 };

enum bound { AT_MOST, AT_LEAST, BOUND_COUNT };

struct clock_point {
    double at_s; // On the first clock.
    double ahead_s;
};

// A zeroed one knows nothing.
struct clock_bounds {
    struct clock_piece {
        // In order of time. Those of AT_LEAST are negated, so that both are lower hulls.
        VECTOR(struct clock_point) hull;
        double blocked_count; // Bounds that should be tight, as a call was waiting for them,
        double blocked_at_s;  // and the sum of their times.
    } pieces[CLOCK_PIECES][BOUND_COUNT];
};

struct clock_fit {
    double end_s;
    struct clock_line {
        double offset_s;
        double drift;
    } lines[CLOCK_PIECES];
    double error_s;    // The room that the bounds leave; infinite if they lie on one side only.
    double conflict_s; // By how much the worst bound is broken.
    bool is_tight;     // It rests on more than the want of a contradiction.
};

void clock_bounds_deinit(struct clock_bounds *bounds);
// The run lasts from 0 to `end_s`.
void clock_bounds_add(struct clock_bounds *bounds, double end_s, enum bound bound,
                      struct clock_point point, bool was_blocked);

struct clock_fit clock_fit_of(const struct clock_bounds *bounds, double end_s);
double clock_fit_ahead_s(const struct clock_fit *fit, double at_s);
