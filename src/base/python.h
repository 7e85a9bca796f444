// Samples in Python's interpreter tell of its own C, and not of the script that it runs.
#pragma once

#include "base/file.h"

#include <ctype.h>
#include <string.h>

// As "/usr/bin/python3.11" and "libpython3.12.so.1.0" are.
static inline bool python_is_interpreter(const char *module_path)
{
    const char *name = path_last_part(module_path);
    name += strncmp(name, "lib", strlen("lib")) == 0 ? strlen("lib") : 0;
    size_t length = strlen("python");
    return strncmp(name, "python", length) == 0 &&
           (!name[length] || isdigit((unsigned char)name[length]));
}
