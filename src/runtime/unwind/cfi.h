// Runs a function's call frame instructions, to learn where its caller's registers are.
#pragma once

#include "runtime/arch/arch.h"
#include "runtime/unwind/fde.h"

// The CFA is the stack pointer's value in the caller.
enum cfi_how {
    CFI_UNCHANGED,
    CFI_UNDEFINED,
    CFI_AT_CFA_PLUS,
    CFI_CFA_PLUS,
    CFI_REGISTER_PLUS,
    CFI_AT_EXPRESSION,
    CFI_EXPRESSION,
};

struct cfi_rule {
    uint8_t how;
    uint8_t base; // The register of CFI_REGISTER_PLUS.
    uint32_t expression_bytes;
    uint64_t operand; // An offset, or where the expression is.
};

struct cfi_row {
    struct cfi_rule cfa;
    struct cfi_rule registers[REGISTER_COUNT];
};

// Too large for the program's stack.
struct cfi_machine {
    struct cfi_row row; // The result.
    struct cfi_row first_row;
    struct cfi_row remembered[6]; // Compilers nest these one deep.
    unsigned remembered_count;
    uintptr_t location;
};

bool cfi_run(struct cfi_machine *machine, const struct fde *fde, uintptr_t pc);

static inline struct cursor cfi_expression_of(const struct cfi_rule *rule)
{
    return (struct cursor){rule->operand, rule->operand + rule->expression_bytes, false};
}
