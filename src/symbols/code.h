// The instructions of one function, and the loops that its control flow makes of them.
#pragma once

#include "base/vector.h"
#include "symbols/arch/instruction.h"
#include "symbols/binary.h"

#define AUTO_CODE AUTO(code_deinit)
#define CODE_NONE UINT32_MAX

// A longer function is not decoded. It has about 50,000 instructions.
enum { LONGEST_CODE_BYTES = 256 << 10 };

// An instruction's place in the flow. Instructions and loops are given by their places in `code`.
struct step {
    struct instruction instruction;
    uint32_t loop;     // The innermost that holds it, or CODE_NONE.
    uint32_t target;   // Where it branches or jumps to, or CODE_NONE.
    uint32_t previous; // One that can run just before it, or CODE_NONE.
    uint32_t order;    // Lower for what runs earlier in a pass through any loop.
};

struct code_loop {
    uint32_t header; // The instruction that its back edges lead to.
    uint32_t parent; // A later loop, or CODE_NONE.
    bool is_innermost;
};

struct code {
    VECTOR(struct step) steps; // By address.
    VECTOR(struct code_loop) loops;
};

typedef struct code_part code_finder(void *context, uint64_t address);

// Decodes the function around an address. The result is empty if that cannot be done.
struct code code_read(code_finder *find, void *context, uint64_t address);
void code_deinit(struct code *code);

// The instruction that holds the address, or CODE_NONE.
uint32_t code_find(const struct code *code, uint64_t address);
// The instruction that runs next unless this one branches, or CODE_NONE.
uint32_t code_next(const struct code *code, uint32_t step);

// loop_nest.c: fills in `loops`, and each step's `loop`, `previous` and `order`.
void code_find_loops(struct code *code, uint32_t entry);
