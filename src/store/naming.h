// Where code has no lines, a function names what is allocated under it. The merge sums by that
// function and the reports speak of it, so both must choose alike.
#pragma once

#include <stdbool.h>

enum naming {
    NAMING_TELLS,
    NAMING_VAGUE,    // An address, or a name such as xmalloc, PyMem_Realloc or Memory::create.
    NAMING_STANDARD, // Of the C++ library, whose templates lie in any binary.
};

enum naming naming_of(const char *function);
