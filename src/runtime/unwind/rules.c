#include "runtime/unwind/rules.h"

#include "record/process.h"
#include "runtime/index.h"

#include <string.h>

enum { WORD = sizeof(uintptr_t), OP_DEREF = 0x06, OP_BREG_BP = 0x70 + REGISTER_BP };

void rules_refresh(struct rules *rules)
{
    if (mappings_are_current(rules->generation) && rules->mappings.count < MOST_MAPPINGS)
        return;
    rules->generation = __atomic_load_n(&mappings_generation, __ATOMIC_SEQ_CST);
    memset(rules->slots, 0, sizeof rules->slots);
    mappings_clear(&rules->mappings);
}

const struct cfi_row *rules_row(struct rules *rules, const struct rule *rule, bool *is_signal_frame)
{
    struct fde fde;
    if (!fde_find(&rules->mappings.items[rule->mapping].tables, rule->pc, &fde) ||
        !cfi_run(&rules->machine, &fde, rule->pc))
        return NULL;
    *is_signal_frame = fde.is_signal_frame;
    return &rules->machine.row;
}

bool rules_precede_function(const struct rules *rules, const struct rule *rule)
{
    struct fde fde;
    return fde_find(&rules->mappings.items[rule->mapping].tables, rule->pc + 1, &fde) &&
           fde.start == rule->pc + 1;
}

// Whether the expression is "bp + offset", or with `is_loaded` the word there.
static bool is_from_bp(const struct cfi_rule *rule, bool is_loaded, int64_t *offset)
{
    struct cursor code = cfi_expression_of(rule);
    if (cursor_unsigned(&code, 1) != OP_BREG_BP)
        return false;
    *offset = cursor_sleb(&code);
    return (!is_loaded || cursor_unsigned(&code, 1) == OP_DEREF) && !code.failed &&
           code.at == code.end;
}

// GCC's frame for a function that aligns its stack for wide vectors.
static bool is_realigned(const struct cfi_row *row, int64_t *cfa_offset)
{
    const struct cfi_rule *bp = &row->registers[REGISTER_BP];
    int64_t bp_offset = 0;
    return row->cfa.how == CFI_EXPRESSION && is_from_bp(&row->cfa, true, cfa_offset) &&
           bp->how == CFI_AT_EXPRESSION && is_from_bp(bp, false, &bp_offset) && bp_offset == 0;
}

static bool reduce_bp(const struct cfi_rule *bp, struct rule *out)
{
    if (bp->how != CFI_AT_CFA_PLUS)
        return bp->how == CFI_UNCHANGED;
    out->bp_words = (int8_t)((int64_t)bp->operand / WORD);
    return out->bp_words && (int64_t)out->bp_words * WORD == (int64_t)bp->operand;
}

static enum rule_kind reduce(const struct cfi_row *row, struct rule *out)
{
    const struct cfi_rule *pc = &row->registers[REGISTER_PC];
    int64_t offset = (int64_t)row->cfa.operand;
    enum rule_kind kind = RULE_COMPLEX;
    if (pc->how == CFI_UNDEFINED)
        return RULE_ENTRY_POINT;
    if (pc->how != CFI_AT_CFA_PLUS || (int64_t)pc->operand != -WORD ||
        row->registers[REGISTER_SP].how != CFI_UNCHANGED)
        return RULE_COMPLEX;
    if (is_realigned(row, &offset))
        kind = RULE_REALIGNED;
    else if (row->cfa.how == CFI_REGISTER_PLUS && reduce_bp(&row->registers[REGISTER_BP], out))
        kind = row->cfa.base == REGISTER_SP   ? RULE_FROM_SP
               : row->cfa.base == REGISTER_BP ? RULE_FROM_BP
                                              : kind;
    out->cfa_offset = (int32_t)offset;
    return out->cfa_offset == offset ? kind : RULE_COMPLEX;
}

static bool learn(struct rules *rules, struct rule *rule)
{
    const struct mapping *mapping = mappings_find(&rules->mappings, rule->pc);
    if (!mapping) {
        rule->kind = RULE_NO_MODULE;
        return true;
    }
    bool is_signal_frame = false;
    rule->mapping = mapping - rules->mappings.items;
    const struct cfi_row *row = rules_row(rules, rule, &is_signal_frame);
    if (row)
        rule->kind = is_signal_frame ? RULE_COMPLEX : reduce(row, rule);
    else // The loader's own entry point has no table.
        rule->kind = mapping->is_loader ? RULE_ENTRY_POINT : RULE_NO_TABLE;
    return mapping->module;
}

const struct rule *rules_find(struct rules *rules, uintptr_t pc)
{
    struct rule *slot = &rules->slots[hash_words(pc, 0) % RULE_SLOT_COUNT];
    if (slot->pc == pc && slot->kind)
        return slot;
    struct rule rule = {.pc = pc};
    if (rules->mappings.count == MOST_MAPPINGS)
        rules_refresh(rules);
    if (!learn(rules, &rule))
        return NULL;
    *slot = rule;
    return slot;
}

uint64_t rules_frame(const struct rules *rules, const struct rule *rule)
{
    const struct mapping *mapping = &rules->mappings.items[rule->mapping];
    if (rule->kind == RULE_NO_MODULE)
        return RAW_MARK_UNKNOWN_CODE;
    return (uint64_t)mapping->module << RAW_ADDRESS_BITS | (rule->pc - mapping->bias);
}
