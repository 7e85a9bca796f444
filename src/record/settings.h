// What assay tells the runtime. It is one environment variable, so that a launcher has one more
// name to forward. Uses no C library, so that the runtime can call it early.
#pragma once

#include "record/process.h"

#define SETTINGS_VARIABLE "ASSAY_JOB"

enum { SETTINGS_PATH_BYTES = 3072, SETTINGS_TEXT_BYTES = SETTINGS_PATH_BYTES + 256 };

struct settings {
    uint64_t rate_hz; // 0 for the default.
    uint64_t from_ns; // Record between these moments on CLOCK_REALTIME.
    uint64_t to_ns;
    char folder[SETTINGS_PATH_BYTES]; // Absolute. The process's file is made here.
};

void settings_format(const struct settings *settings, char out[SETTINGS_TEXT_BYTES]);
bool settings_parse(const char *text, struct settings *out);
