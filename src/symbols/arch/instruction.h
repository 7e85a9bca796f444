// A machine instruction, in the terms that the study of loops needs and that suit any CPU.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

// The general registers come first, by their numbers in machine code, and then the vector ones.
enum { FIRST_VECTOR_REGISTER = 16, REGISTERS = 48, NO_REGISTER = 0xff };

enum flow { FLOW_NEXT, FLOW_CALL, FLOW_BRANCH, FLOW_JUMP, FLOW_STOP };

enum effect {
    EFFECT_OTHER,
    EFFECT_PADDING,
    EFFECT_COPY,    // Also where it widens a value or moves it between lanes.
    EFFECT_ADDRESS, // It gives the address of its memory operand.
    EFFECT_ADD,
    EFFECT_SUBTRACT,
    EFFECT_EXTREME, // The lesser or the greater.
    EFFECT_MULTIPLY,
    EFFECT_MULTIPLY_ADD,
    EFFECT_DIVIDE, // Or a square root.
};

struct memory_operand {
    int64_t offset; // With no base and no index, an address as the binary was linked.
    uint8_t base;
    uint8_t index;
    uint8_t scale;
    uint8_t bytes;
    bool is_read;
    bool is_written;
};

struct instruction {
    uint64_t address;
    uint64_t target; // Of a call, branch or jump; 0 if it is computed.
    uint64_t reads;  // A bit for each register, but for those that only make up an address.
    uint64_t writes;
    int64_t constant; // An operand, if `has_constant`.
    struct memory_operand memory;
    enum flow flow;
    enum effect effect;
    uint16_t width_bits;   // Of floating-point arithmetic; 0 for every other instruction.
    uint8_t element_bytes; // Likewise.
    uint8_t addend;        // The register that a multiply-add adds, or a subtraction takes away.
    uint8_t length;
    bool has_constant;
    bool is_vector; // It works on several numbers at once, be they whole or floating-point.
    bool is_atomic;
};

// False in a build without a decoder, which decodes nothing.
extern const bool instruction_has_decoder;

// False if the bytes are no instruction.
bool instruction_decode(const uint8_t *bytes, size_t length, uint64_t address,
                        struct instruction *out);

static inline bool instruction_uses_memory(const struct instruction *instruction)
{
    return instruction->memory.is_read || instruction->memory.is_written;
}

static inline uint64_t register_bit(uint8_t number)
{
    return number < REGISTERS ? UINT64_C(1) << number : 0;
}
