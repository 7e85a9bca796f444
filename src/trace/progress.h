#pragma once

#include <stddef.h>

struct progress_report {
    // Called often with the stage's name and how far it has come. May be NULL.
    void (*report)(void *context, const char *stage, size_t done, size_t total);
    void *context;
};
