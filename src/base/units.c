#include "base/units.h"

#include <math.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>

// Longer than any job, and short enough to count in nanoseconds.
static const double longest_s = 1e9;
// More than any machine has, and still exact as a double.
static const double largest_bytes = 0x1p53;

struct unit {
    const char *name;
    double worth;
};

// Reads a number from 0 to `most`, with one of the units after it.
static bool read_quantity(const char *words, const struct unit *units, size_t count, double most,
                          double *out)
{
    char *rest = NULL, unit[8] = "", extra = '\0';
    double number = strtod(words, &rest);
    sscanf(rest, " %7s %c", unit, &extra);
    for (size_t i = 0; i < count && rest != words && !extra; i++) {
        *out = number * units[i].worth;
        if (strcasecmp(unit, units[i].name) == 0)
            return *out >= 0 && *out <= most;
    }
    return false;
}

struct error *seconds_parse(const char *words, double *seconds)
{
    static const struct unit units[] = {{"", 1},   {"s", 1},    {"ms", 1e-3},
                                        {"m", 60}, {"min", 60}, {"h", 3600}};
    if (read_quantity(words, units, COUNT_OF(units), longest_s, seconds))
        return NULL;
    return error_new("'%s' is not a time. Write one such as 90, 1.5s, 250ms, 10m or 2h", words);
}

struct error *bytes_parse(const char *words, uint64_t *bytes)
{
    static const struct unit units[] = {
        {"", 1},         {"B", 1},       {"K", 0x1p10},   {"KB", 0x1p10}, {"KiB", 0x1p10},
        {"M", 0x1p20},   {"MB", 0x1p20}, {"MiB", 0x1p20}, {"G", 0x1p30},  {"GB", 0x1p30},
        {"GiB", 0x1p30}, {"T", 0x1p40},  {"TB", 0x1p40},  {"TiB", 0x1p40}};
    double size;
    if (!read_quantity(words, units, COUNT_OF(units), largest_bytes, &size))
        return error_new("'%s' is not a size. Write one such as 4096, 512K, 1.5M or 2GiB", words);
    *bytes = (uint64_t)size;
    return NULL;
}

static struct quantity with_decimals(double value, int decimals, const char *unit)
{
    struct quantity out;
    snprintf(out.text, sizeof out.text, "%.*f %s", decimals, value, unit);
    return out;
}

static struct quantity with_three_digits(double value, const char *unit)
{
    return with_decimals(value, fabs(value) < 9.995 ? 2 : fabs(value) < 99.95 ? 1 : 0, unit);
}

struct quantity format_seconds(double seconds)
{
    if (seconds == 0)
        return with_decimals(0, 0, "s");
    if (seconds < 999.5e-6)
        return with_three_digits(seconds * 1e6, "us");
    if (seconds < 999.5e-3)
        return with_three_digits(seconds * 1e3, "ms");
    return with_three_digits(seconds, "s");
}

struct quantity format_bytes(double bytes)
{
    static const char *const units[] = {"B", "KiB", "MiB", "GiB", "TiB", "PiB"};
    size_t unit = 0;
    for (; fabs(bytes) >= 1023.5 && unit + 1 < COUNT_OF(units); unit++)
        bytes /= 1024;
    return unit ? with_three_digits(bytes, units[unit]) : with_decimals(bytes, 0, units[0]);
}

struct quantity format_count(double count)
{
    struct quantity out = {0};
    char digits[24]; // So many fit with their commas.
    snprintf(digits, sizeof digits, "%.0f", count);
    char *end = out.text;
    for (const char *digit = digits; *digit; digit++) {
        if (digit > digits && strlen(digit) % 3 == 0)
            *end++ = ',';
        *end++ = *digit;
    }
    return out;
}
