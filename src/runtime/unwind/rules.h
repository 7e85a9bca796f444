// How to find the caller of the code at an address, reduced to a few bytes and cached by thread.
#pragma once

#include "runtime/unwind/cfi.h"
#include "runtime/unwind/mappings.h"

#include <assert.h>

// In the first three the return address is the word below the CFA.
enum rule_kind {
    RULE_FROM_SP = 1, // The CFA is sp + cfa_offset.
    RULE_FROM_BP,     // The CFA is bp + cfa_offset.
    RULE_REALIGNED,   // The CFA is the word at bp + cfa_offset, and the caller's bp is at bp.
    RULE_COMPLEX,     // It takes the whole row: rules_row.
    RULE_ENTRY_POINT, // There is no caller.
    RULE_NO_TABLE,    // In a module, but no unwind table covers it.
    RULE_NO_MODULE,
};

struct rule {
    uintptr_t pc;
    int32_t cfa_offset;
    uint16_t mapping;
    int8_t bp_words; // The caller's bp is this many words from the CFA; 0 if it is still in bp.
    uint8_t kind;
};

static_assert(sizeof(struct rule) == 16, "four rules should share a cache line");

enum { RULE_SLOT_COUNT = 2048 };

struct rules {
    uint64_t generation;
    struct rule slots[RULE_SLOT_COUNT];
    struct mappings mappings;
    struct cfi_machine machine;
};

// Forgets what may have become stale. Before each walk.
void rules_refresh(struct rules *rules);

// NULL if the address's module cannot be stored just now. Valid until the next call.
const struct rule *rules_find(struct rules *rules, uintptr_t pc);

// The frame (record/process.h) of the rule's address.
uint64_t rules_frame(const struct rules *rules, const struct rule *rule);

// The whole row, or NULL. It is not cached.
const struct cfi_row *rules_row(struct rules *rules, const struct rule *rule,
                                bool *is_signal_frame);

// Whether a function with an unwind table starts just after the rule's address.
bool rules_precede_function(const struct rules *rules, const struct rule *rule);

// The frame of one instruction, outside any walk; or 0.
static inline uint64_t rules_frame_at(struct rules *rules, uintptr_t pc)
{
    rules_refresh(rules);
    const struct rule *rule = pc ? rules_find(rules, pc) : NULL;
    return rule ? rules_frame(rules, rule) : 0;
}
