#include "trace/clock_fit.h"

#include <math.h>
#include <sys/param.h>

enum { MOST_HULL_POINTS = 64, SEARCH_STEPS = 64 };
// So many calls that waited pin a line down, though some of them were slow to wake.
enum { ENOUGH_BLOCKED = 16 };

// NTP corrects no more than 500 ppm, and each of two clocks may be that far off.
static const double most_drift = 1e-3;
// Bounds that are closer than this are a round trip apart, and the truth lies half-way.
static const double narrow_s = 200e-6;

static size_t piece_of(double at_s, double end_s)
{
    return (size_t)fmin(fmax(at_s / end_s * CLOCK_PIECES, 0), CLOCK_PIECES - 1);
}

void clock_bounds_deinit(struct clock_bounds *bounds)
{
    for (size_t n = 0; n < CLOCK_PIECES; n++)
        for (enum bound bound = 0; bound < BOUND_COUNT; bound++)
            free(bounds->pieces[n][bound].hull.items);
}

static bool lies_above(struct clock_point left, struct clock_point middle, struct clock_point right)
{
    return (middle.ahead_s - left.ahead_s) * (right.at_s - left.at_s) >=
           (right.ahead_s - left.ahead_s) * (middle.at_s - left.at_s);
}

static void drop_point(struct clock_piece *piece, size_t place)
{
    memmove(&piece->hull.items[place], &piece->hull.items[place + 1],
            (--piece->hull.count - place) * sizeof *piece->hull.items);
}

static void add_to_hull(struct clock_piece *piece, struct clock_point point)
{
    VECTOR_ADD(&piece->hull);
    struct clock_point *hull = piece->hull.items;
    size_t place = piece->hull.count - 1;
    for (; place && hull[place - 1].at_s > point.at_s; place--)
        hull[place] = hull[place - 1];
    hull[place] = point;
    if (place && place + 1 < piece->hull.count &&
        lies_above(hull[place - 1], point, hull[place + 1])) {
        drop_point(piece, place);
        return;
    }
    while (place + 2 < piece->hull.count && lies_above(point, hull[place + 1], hull[place + 2]))
        drop_point(piece, place + 1);
    while (place >= 2 && lies_above(hull[place - 2], hull[place - 1], point))
        drop_point(piece, --place);
    // Only a smooth curve has so many, and half of them describe it as well.
    if (piece->hull.count > MOST_HULL_POINTS)
        for (size_t n = 1; n + 1 < piece->hull.count; n++)
            drop_point(piece, n);
}

void clock_bounds_add(struct clock_bounds *bounds, double end_s, enum bound bound,
                      struct clock_point point, bool was_blocked)
{
    struct clock_piece *piece = &bounds->pieces[piece_of(point.at_s, end_s)][bound];
    point.ahead_s *= bound == AT_MOST ? 1 : -1;
    add_to_hull(piece, point);
    piece->blocked_count += was_blocked;
    piece->blocked_at_s += was_blocked ? point.at_s : 0;
}

// Some neighbouring pieces, for which one line is sought.
struct stretch {
    const struct clock_bounds *bounds;
    size_t first;
    size_t count;
    double span_s;
    struct clock_line known; // That of the longer stretch around it.
    double blocked_count;
    double blocked_at_s[BOUND_COUNT]; // The mean, or NAN if none was.
};

// The offsets that the bounds allow for a line of this drift.
struct band {
    double least_s;
    double most_s;
};

static struct band band_at(const struct stretch *stretch, double drift)
{
    struct band band = {-INFINITY, INFINITY};
    for (size_t n = stretch->first; n < stretch->first + stretch->count; n++) {
        VECTOR_EACH (point, &stretch->bounds->pieces[n][AT_MOST].hull)
            band.most_s = MIN(band.most_s, point->ahead_s - drift * point->at_s);
        VECTOR_EACH (point, &stretch->bounds->pieces[n][AT_LEAST].hull)
            band.least_s = MAX(band.least_s, -point->ahead_s - drift * point->at_s);
    }
    return band;
}

// Convex in the drift. Above all a line should break no bound. Then it should run close to those
// that calls waited for, or else have the most room. A drift that little speaks for is left out.
static double badness(const struct stretch *stretch, double drift)
{
    struct band band = band_at(stretch, drift);
    double width_s = band.most_s - band.least_s, gaps_s = 0;
    const double *at_s = stretch->blocked_at_s;
    if (!isnan(at_s[AT_MOST]))
        gaps_s -= band.most_s + drift * at_s[AT_MOST];
    if (!isnan(at_s[AT_LEAST]))
        gaps_s += band.least_s + drift * at_s[AT_LEAST];
    if (isnan(at_s[AT_MOST]) && isnan(at_s[AT_LEAST]) && isfinite(width_s))
        gaps_s = -fmin(width_s, narrow_s);
    return 1000 * fmax(0, -width_s) + gaps_s +
           fabs(drift - stretch->known.drift) * stretch->span_s / 50;
}

static double best_drift(const struct stretch *stretch)
{
    double low = -most_drift, high = most_drift;
    for (int step = 0; step < SEARCH_STEPS; step++) {
        double third = (high - low) / 3;
        if (badness(stretch, low + third) < badness(stretch, high - third))
            high -= third;
        else
            low += third;
    }
    return (low + high) / 2;
}

static struct stretch stretch_of(const struct clock_bounds *bounds, size_t first, size_t count,
                                 const struct clock_fit *fit)
{
    struct stretch stretch = {bounds, first, count, fit->end_s * count / CLOCK_PIECES,
                              .known = fit->lines[first]};
    for (enum bound bound = 0; bound < BOUND_COUNT; bound++) {
        double blocked_count = 0, sum_s = 0;
        for (size_t n = first; n < first + count; n++) {
            blocked_count += bounds->pieces[n][bound].blocked_count;
            sum_s += bounds->pieces[n][bound].blocked_at_s;
        }
        stretch.blocked_count += blocked_count;
        stretch.blocked_at_s[bound] = blocked_count ? sum_s / blocked_count : NAN;
    }
    return stretch;
}

// With nothing to go by, the line stays as near to the known one as the bounds let it.
static struct clock_line fit_line(const struct stretch *stretch, struct band *band, bool *is_tight)
{
    struct clock_line known = stretch->known, line = {.drift = best_drift(stretch)};
    *band = band_at(stretch, line.drift);
    bool hugs_most = !isnan(stretch->blocked_at_s[AT_MOST]);
    bool hugs_least = !isnan(stretch->blocked_at_s[AT_LEAST]);
    *is_tight = true;
    if (band->most_s - band->least_s < narrow_s || (hugs_most && hugs_least)) {
        line.offset_s = (band->most_s + band->least_s) / 2;
    } else if (hugs_most || hugs_least) {
        line.offset_s = hugs_most ? band->most_s : band->least_s;
    } else {
        *is_tight = false;
        struct band as_known = band_at(stretch, known.drift);
        if (as_known.least_s <= as_known.most_s) {
            line.drift = known.drift;
            *band = as_known;
        }
        line.offset_s = fmin(fmax(known.offset_s, band->least_s), band->most_s);
    }
    return line;
}

// NOLINTNEXTLINE(misc-no-recursion): it halves CLOCK_PIECES.
static void fit_stretch(const struct clock_bounds *bounds, size_t first, size_t count,
                        struct clock_fit *fit)
{
    struct stretch stretch = stretch_of(bounds, first, count, fit);
    struct band band;
    bool is_tight;
    struct clock_line line = fit_line(&stretch, &band, &is_tight);
    double width_s = band.most_s - band.least_s;
    for (size_t n = first; n < first + count; n++)
        fit->lines[n] = line;
    if (count == CLOCK_PIECES) {
        fit->is_tight = is_tight;
        fit->error_s = fmax(0, width_s);
    }
    // A drift that changes shows as a conflict only where the bounds are narrow.
    bool halves_can_do_better =
        width_s >= narrow_s && count > 1 &&
        stretch_of(bounds, first, count / 2, fit).blocked_count >= ENOUGH_BLOCKED &&
        stretch_of(bounds, first + count / 2, count / 2, fit).blocked_count >= ENOUGH_BLOCKED;
    if (count > 1 && (width_s < 0 || halves_can_do_better)) {
        fit_stretch(bounds, first, count / 2, fit);
        fit_stretch(bounds, first + count / 2, count / 2, fit);
    } else if (isfinite(width_s)) {
        fit->conflict_s = fmax(fit->conflict_s, -width_s / 2);
        fit->error_s = fmax(fit->error_s, fmin(fabs(width_s), narrow_s));
    }
}

struct clock_fit clock_fit_of(const struct clock_bounds *bounds, double end_s)
{
    struct clock_fit fit = {.end_s = end_s};
    fit_stretch(bounds, 0, CLOCK_PIECES, &fit);
    return fit;
}

double clock_fit_ahead_s(const struct clock_fit *fit, double at_s)
{
    const struct clock_line *line = &fit->lines[piece_of(at_s, fit->end_s)];
    return line->offset_s + line->drift * at_s;
}
