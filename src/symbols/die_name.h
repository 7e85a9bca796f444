// The name of a function that DWARF describes, spelt as name_from_symbol would.
#pragma once

#include <elfutils/libdw.h>

// A new string, or NULL. `function` is a subprogram or an inlined subroutine.
char *die_name(Dwarf_Die *function);
