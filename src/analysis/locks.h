// Waits for a lock that another thread or process held.
#pragma once

#include "analysis/profile.h"

static inline bool site_is_lock(const struct site *site)
{
    return strcmp(site->operation->kind, "lock") == 0;
}
