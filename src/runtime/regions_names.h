// Gives each name of a region a number, which holds in every thread and in the child of a fork.
#pragma once

#include <stddef.h>

// From 1 to REGION_OVERFLOW. The name ends after `length` bytes, or at a NUL.
unsigned region_number_of(const char *name, size_t length);
