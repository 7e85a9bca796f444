// x86-64, through Zydis.
#include "symbols/arch/instruction.h"

#ifndef HAVE_ZYDIS

const bool instruction_has_decoder = false;

bool instruction_decode(const uint8_t *bytes, size_t length, uint64_t address,
                        struct instruction *out)
{
    (void)bytes, (void)length, (void)address, (void)out;
    return false;
}

#else

#include "base/memory.h"

#include <Zydis/Zydis.h>
#include <string.h>

const bool instruction_has_decoder = true;

// By the System V ABI: rax, rcx, rdx, rsi, rdi, r8 to r11, and every vector register.
static const uint64_t clobbered_by_calls = 0xffffffff0fc7;

static uint8_t number_of(ZydisRegister name)
{
    ZydisRegister whole = ZydisRegisterGetLargestEnclosing(ZYDIS_MACHINE_MODE_LONG_64, name);
    if (whole >= ZYDIS_REGISTER_RAX && whole <= ZYDIS_REGISTER_R15)
        return whole - ZYDIS_REGISTER_RAX;
    if (whole >= ZYDIS_REGISTER_ZMM0 && whole <= ZYDIS_REGISTER_ZMM31)
        return FIRST_VECTOR_REGISTER + whole - ZYDIS_REGISTER_ZMM0;
    return NO_REGISTER;
}

static bool begins(const char *name, const char *start)
{
    return strncmp(name, start, strlen(start)) == 0;
}

// By how the mnemonic begins, less the "v" of AVX. The first that fits counts.
static const struct family {
    const char *start;
    enum effect effect;
    bool is_arithmetic; // If its operands are floating-point.
} families[] = {
    {"nop", EFFECT_PADDING, false},
    {"mov", EFFECT_COPY, false},
    {"cdqe", EFFECT_COPY, false},
    {"lea", EFFECT_ADDRESS, false},
    {"add", EFFECT_ADD, true},
    {"inc", EFFECT_ADD, false},
    {"hadd", EFFECT_ADD, true},
    {"padd", EFFECT_ADD, false},
    {"sub", EFFECT_SUBTRACT, true},
    {"dec", EFFECT_SUBTRACT, false},
    {"min", EFFECT_EXTREME, true},
    {"max", EFFECT_EXTREME, true},
    {"mul", EFFECT_MULTIPLY, true},
    {"imul", EFFECT_MULTIPLY, false},
    {"shl", EFFECT_MULTIPLY, false},
    {"div", EFFECT_DIVIDE, true},
    {"idiv", EFFECT_DIVIDE, false},
    {"sqrt", EFFECT_DIVIDE, true},
    {"fmadd", EFFECT_MULTIPLY_ADD, true},
    {"fmsub", EFFECT_MULTIPLY_ADD, true},
    {"fnm", EFFECT_MULTIPLY_ADD, true},
    {"rcp", EFFECT_OTHER, true},
    {"rsqrt", EFFECT_OTHER, true},
    {"round", EFFECT_OTHER, true},
    {"rndscale", EFFECT_OTHER, true},
    {"fadd", EFFECT_ADD, true},
    {"fsub", EFFECT_SUBTRACT, true},
    {"fmul", EFFECT_MULTIPLY, true},
    {"fdiv", EFFECT_DIVIDE, true},
    {"fsqrt", EFFECT_DIVIDE, true},
    {"cvtss2sd", EFFECT_COPY, false},
    {"cvtsd2ss", EFFECT_COPY, false},
};

static struct family family_of(const char *name)
{
    for (size_t i = 0; i < COUNT_OF(families); i++)
        if (*name == *families[i].start && begins(name, families[i].start))
            return families[i];
    return (struct family){0};
}

static enum flow flow_of(const ZydisDecodedInstruction *decoded)
{
    switch (decoded->meta.category) {
    case ZYDIS_CATEGORY_CALL:
        return FLOW_CALL;
    case ZYDIS_CATEGORY_COND_BR:
        return FLOW_BRANCH;
    case ZYDIS_CATEGORY_UNCOND_BR:
        return FLOW_JUMP;
    case ZYDIS_CATEGORY_RET:
        return FLOW_STOP;
    default:
        return decoded->mnemonic == ZYDIS_MNEMONIC_UD2 || decoded->mnemonic == ZYDIS_MNEMONIC_INT3
                   ? FLOW_STOP
                   : FLOW_NEXT;
    }
}

static void take_memory(const ZydisDecodedOperand *operand, struct instruction *out)
{
    bool is_access = operand->mem.type != ZYDIS_MEMOP_TYPE_AGEN && out->effect != EFFECT_PADDING;
    out->memory = (struct memory_operand){
        .offset = operand->mem.disp.value,
        .base = number_of(operand->mem.base),
        .index = number_of(operand->mem.index),
        .scale = operand->mem.scale,
        .bytes = operand->size / 8,
        .is_read = is_access && operand->actions & ZYDIS_OPERAND_ACTION_MASK_READ,
        .is_written = is_access && operand->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE,
    };
    if (operand->mem.base == ZYDIS_REGISTER_RIP)
        out->memory.offset += (int64_t)(out->address + out->length);
}

static void take_operand(const ZydisDecodedOperand *operand, struct instruction *out)
{
    if (operand->type == ZYDIS_OPERAND_TYPE_MEMORY) {
        take_memory(operand, out);
    } else if (operand->type == ZYDIS_OPERAND_TYPE_REGISTER) {
        uint64_t bit = register_bit(number_of(operand->reg.value));
        bool may_keep = operand->actions & ZYDIS_OPERAND_ACTION_CONDWRITE;
        out->reads |= operand->actions & ZYDIS_OPERAND_ACTION_MASK_READ || may_keep ? bit : 0;
        out->writes |= operand->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE ? bit : 0;
    } else if (operand->type == ZYDIS_OPERAND_TYPE_IMMEDIATE && operand->imm.is_relative) {
        out->target = out->address + out->length + operand->imm.value.u;
    } else if (operand->type == ZYDIS_OPERAND_TYPE_IMMEDIATE) {
        out->constant = operand->imm.value.s;
        out->has_constant = true;
    }
}

static uint8_t register_in(const ZydisDecodedOperand *operand)
{
    return operand->type == ZYDIS_OPERAND_TYPE_REGISTER ? number_of(operand->reg.value)
                                                        : NO_REGISTER;
}

// Floating-point mnemonics end in "s" or "p", for scalar or packed, and "s" or "d" for the type.
static void take_arithmetic(const char *name, const ZydisDecodedInstruction *decoded,
                            const ZydisDecodedOperand *result, struct instruction *out)
{
    const char *end = name + strlen(name) - 2;
    if (decoded->meta.category == ZYDIS_CATEGORY_X87_ALU) {
        out->element_bytes = 10;
        out->width_bits = 80;
    } else if (strchr("sp", end[0]) && strchr("sd", end[1])) {
        out->element_bytes = end[1] == 's' ? 4 : 8;
        out->is_vector = end[0] == 'p';
        out->width_bits = out->is_vector ? result->size : 8 * out->element_bytes;
    }
}

// Some instructions name a register on whose value the result does not depend.
static void mend_operands(const char *name, const ZydisDecodedOperand *operands, size_t count,
                          struct instruction *out)
{
    uint8_t last = register_in(&operands[count - 1]);
    bool is_xor = begins(name, "xor") || begins(name, "pxor");
    if (is_xor && last != NO_REGISTER && last == register_in(&operands[count - 2])) {
        out->reads = 0;
        out->effect = EFFECT_COPY;
        out->has_constant = true;
    } else if (begins(name, "cvt") || begins(name, "sqrt") || begins(name, "movs")) {
        out->reads = register_bit(last);
    } else if (begins(name, "shl")) {
        out->effect = out->has_constant ? EFFECT_MULTIPLY : EFFECT_OTHER;
        out->constant = (int64_t)(UINT64_C(1) << (out->constant & 63));
    } else if (out->effect == EFFECT_SUBTRACT) {
        out->addend = last;
    } else if (out->effect == EFFECT_MULTIPLY_ADD) {
        size_t place = strstr(name, "231") ? 0 : strstr(name, "132") ? count - 2 : count - 1;
        out->addend = register_in(&operands[place]);
    }
}

static void describe(const ZydisDecodedInstruction *decoded, const ZydisDecodedOperand *operands,
                     struct instruction *out)
{
    const char *name = ZydisMnemonicGetString(decoded->mnemonic);
    name += *name == 'v';
    struct family family = family_of(name);
    out->effect = family.effect;
    size_t visible = decoded->operand_count_visible;
    // The hidden operands of calls, pushes and pops leave the stack as it was after each pass.
    bool moves_stack = out->flow != FLOW_NEXT || decoded->meta.category == ZYDIS_CATEGORY_PUSH ||
                       decoded->meta.category == ZYDIS_CATEGORY_POP;
    for (size_t i = 0; i < (moves_stack ? visible : decoded->operand_count); i++)
        take_operand(&operands[i], out);
    if (family.is_arithmetic)
        take_arithmetic(name, decoded, &operands[0], out);
    if (*name == 'p' && out->writes >> FIRST_VECTOR_REGISTER && !begins(name, "pxor"))
        out->is_vector = true;
    if (visible >= 2)
        mend_operands(name, operands, visible, out);
    if (decoded->mnemonic == ZYDIS_MNEMONIC_INC || decoded->mnemonic == ZYDIS_MNEMONIC_DEC) {
        out->constant = 1;
        out->has_constant = true;
    }
    if (out->flow == FLOW_CALL) {
        out->reads = register_bit(FIRST_VECTOR_REGISTER);
        out->writes = clobbered_by_calls;
    }
}

bool instruction_decode(const uint8_t *bytes, size_t length, uint64_t address,
                        struct instruction *out)
{
    ZydisDecoder decoder;
    ZydisDecodedInstruction decoded;
    ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
    ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
    if (!ZYAN_SUCCESS(ZydisDecoderDecodeFull(&decoder, bytes, length, &decoded, operands)))
        return false;
    *out = (struct instruction){
        .address = address,
        .length = decoded.length,
        .flow = flow_of(&decoded),
        .memory = {.base = NO_REGISTER, .index = NO_REGISTER},
        .addend = NO_REGISTER,
        .is_atomic =
            decoded.attributes & ZYDIS_ATTRIB_HAS_LOCK || decoded.mnemonic == ZYDIS_MNEMONIC_PAUSE,
    };
    describe(&decoded, operands, out);
    return true;
}

#endif
