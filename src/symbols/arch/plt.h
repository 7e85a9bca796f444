// The stubs through which a binary calls other libraries.
#pragma once

#include "symbols/elf_file.h"

// The symbol that the stub at this address jumps to; or NULL if there is no such stub.
const char *plt_target(const struct elf_file *file, uint64_t address);
