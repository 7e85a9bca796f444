// Quantities as users type and read them.
#pragma once

#include "base/error.h"

#include <stdint.h>

// Reads a time such as 90, 1.5s, 250ms, 10m or 2h, in either case.
struct error *seconds_parse(const char *words, double *seconds);
// Reads a size such as 4096, 512K, 1.5M or 2GiB, in either case. K, KB and KiB all mean 1024.
struct error *bytes_parse(const char *words, uint64_t *bytes);

// Returned by value, so that `format_bytes(n).text` can be an argument of printf.
struct quantity {
    char text[32];
};

struct quantity format_seconds(double seconds); // "850 us", "12.3 ms", "4.56 s", "1234 s"
struct quantity format_bytes(double bytes);     // "512 B", "1.50 KiB", "240 MiB"
struct quantity format_count(double count);     // "12", "1,234,567"
