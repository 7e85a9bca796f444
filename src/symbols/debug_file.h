// Finds a binary's separate debug file, in the places where gdb looks.
#pragma once

#include "symbols/binary.h"
#include "symbols/elf_file.h"

// Opens only a file that belongs to `identity`. `binary` is what now lies at its path, and need not
// be open.
bool debug_file_open(const struct binary_identity *identity, const struct elf_file *binary,
                     struct elf_file *out);
