// The options of `assay profile`, for a mode that has them all and adds its own.
#pragma once

#include "cli/mode.h"

enum { PROFILE_OPTION_END = MODE_OPTION + 20 };

extern const struct mode profile_mode;
