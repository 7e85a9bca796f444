// A lock between processes on any nodes that share a folder. It is a symbolic link that names its
// holder, so it is made in one step on any file system, and a dead holder's can be broken.
#pragma once

#include "base/error.h"

#include <stdbool.h>

// `is_taken` is false if a live process holds the claim.
struct error *claim_take(const char *path, bool *is_taken);
bool claim_is_held(const char *path);
// A sign of life for other nodes, which otherwise break the claim after a minute.
void claim_renew(const char *path);
void claim_drop(const char *path);
