#include "symbols/code.h"

enum { MOST_PARTS = 4 };

struct parts {
    struct code_part all[MOST_PARTS];
    size_t count;
};

static bool overlaps(const struct parts *parts, uint64_t address, size_t length)
{
    for (const struct code_part *part = parts->all; part < parts->all + parts->count; part++)
        if (address - part->address < part->length || part->address - address < length)
            return true;
    return false;
}

// A byte that begins no instruction is passed over: the flow ends there.
static void add_part(struct code *code, struct parts *parts, struct code_part part)
{
    if (!part.length || part.length > LONGEST_CODE_BYTES ||
        overlaps(parts, part.address, part.length))
        return;
    parts->all[parts->count++] = part;
    for (size_t at = 0; at < part.length;) {
        struct instruction instruction;
        bool is_valid =
            instruction_decode(part.bytes + at, part.length - at, part.address + at, &instruction);
        if (is_valid)
            VECTOR_ADD(&code->steps)->instruction = instruction;
        at += is_valid ? instruction.length : 1;
    }
}

// A plain jump to the start of another function is a tail call. Other ways out lead to a cold
// part, or from one back to its function.
static void add_related_parts(struct code *code, struct parts *parts, code_finder *find,
                              void *context)
{
    for (size_t n = 0; n < code->steps.count && parts->count < MOST_PARTS; n++) {
        enum flow flow = code->steps.items[n].instruction.flow;
        uint64_t target = code->steps.items[n].instruction.target;
        if (flow == FLOW_CALL || !target || overlaps(parts, target, 1))
            continue;
        struct code_part part = find(context, target);
        if (flow == FLOW_BRANCH || target != part.address)
            add_part(code, parts, part);
    }
}

static int by_address(const void *a, const void *b)
{
    return COMPARE(((const struct step *)a)->instruction.address,
                   ((const struct step *)b)->instruction.address);
}

static uint64_t entry_of(const struct parts *parts)
{
    const struct code_part *longest = parts->all;
    for (size_t n = 1; n < parts->count; n++)
        longest = parts->all[n].length > longest->length ? &parts->all[n] : longest;
    return longest->address;
}

struct code code_read(code_finder *find, void *context, uint64_t address)
{
    struct code code = {0};
    struct parts parts = {0};
    add_part(&code, &parts, find(context, address));
    add_related_parts(&code, &parts, find, context);
    if (parts.count > 1)
        VECTOR_SORT(&code.steps, by_address);
    VECTOR_EACH (step, &code.steps) {
        const struct instruction *instruction = &step->instruction;
        bool goes_there = instruction->target && instruction->flow != FLOW_CALL;
        step->target = goes_there ? code_find(&code, instruction->target) : CODE_NONE;
    }
    if (code.steps.count)
        code_find_loops(&code, code_find(&code, entry_of(&parts)));
    return code;
}

void code_deinit(struct code *code)
{
    free(code->steps.items);
    free(code->loops.items);
}

static int address_against_step(const void *key, const void *step)
{
    uint64_t address = *(const uint64_t *)key;
    const struct instruction *instruction = &((const struct step *)step)->instruction;
    if (address < instruction->address)
        return -1;
    return address - instruction->address >= instruction->length;
}

uint32_t code_find(const struct code *code, uint64_t address)
{
    const struct step *step = code->steps.count
                                  ? bsearch(&address, code->steps.items, code->steps.count,
                                            sizeof *step, address_against_step)
                                  : NULL;
    return step ? (uint32_t)(step - code->steps.items) : CODE_NONE;
}

uint32_t code_next(const struct code *code, uint32_t step)
{
    const struct instruction *instruction = &code->steps.items[step].instruction;
    bool goes_on = instruction->flow < FLOW_JUMP && step + 1 < code->steps.count &&
                   code->steps.items[step + 1].instruction.address ==
                       instruction->address + instruction->length;
    return goes_on ? step + 1 : CODE_NONE;
}
