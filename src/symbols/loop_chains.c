// Follows what each location holds at the start of a pass. If the location's own next value comes
// from it, each pass waits for the one before. A sum or a maximum that serves nothing else can
// still be split among a vector's lanes; any other such chain cannot.
#include "symbols/loop_body.h"

#include <sys/param.h>

// Typical of server CPUs.
enum { ADD_CYCLES = 3, MULTIPLY_CYCLES = 4, LOAD_CYCLES = 4, DIVIDE_CYCLES = 14 };

struct trace {
    int cycles[MOST_LOCATIONS]; // Since the start, plus one; 0 if it does not come from there.
    bool serves_more;
};

static int cycles_of(const struct instruction *instruction)
{
    if (instruction->effect == EFFECT_DIVIDE || instruction->flow == FLOW_CALL)
        return DIVIDE_CYCLES;
    if (!instruction->width_bits)
        return instruction->effect != EFFECT_COPY;
    return instruction->effect < EFFECT_MULTIPLY ? ADD_CYCLES : MULTIPLY_CYCLES;
}

// `inputs` has the registers that carry the traced value; a slot's is `from_slot`.
static bool only_accumulates(const struct body_step *step, uint64_t inputs, bool from_slot)
{
    const struct instruction *instruction = step->instruction;
    if (instruction->memory.is_written && step->address.motion != MOTION_FIXED)
        return false;
    if (__builtin_popcountll(inputs) + from_slot > 1)
        return false;
    switch (instruction->effect) {
    case EFFECT_COPY:
    case EFFECT_ADD:
    case EFFECT_EXTREME:
        return true;
    case EFFECT_SUBTRACT:
        return !(inputs & register_bit(instruction->addend));
    case EFFECT_MULTIPLY_ADD:
        return inputs == register_bit(instruction->addend);
    default:
        return false;
    }
}

static void follow_step(struct trace *trace, const struct body_step *step)
{
    const struct instruction *instruction = step->instruction;
    const struct memory_operand *memory = &instruction->memory;
    uint64_t used = instruction->reads, inputs = 0;
    if (memory->is_read || instruction->effect == EFFECT_ADDRESS)
        used |= register_bit(memory->base) | register_bit(memory->index);
    int cycles = step->slot != NO_LOCATION && memory->is_read ? trace->cycles[step->slot] : 0;
    bool from_slot = cycles;
    for (; used; used &= used - 1) {
        int n = __builtin_ctzll(used);
        inputs |= trace->cycles[n] ? register_bit(n) : 0;
        cycles = MAX(cycles, trace->cycles[n]);
    }
    if (cycles) {
        cycles +=
            inputs & ~instruction->reads && memory->is_read ? LOAD_CYCLES : cycles_of(instruction);
        trace->serves_more |=
            inputs & ~instruction->reads || !only_accumulates(step, inputs, from_slot);
    }
    for (uint64_t rest = instruction->writes; rest; rest &= rest - 1)
        trace->cycles[__builtin_ctzll(rest)] = cycles;
    if (step->slot != NO_LOCATION && memory->is_written)
        trace->cycles[step->slot] = cycles;
}

void body_find_chains(struct body *body)
{
    for (int location = 0; location < MOST_LOCATIONS; location++) {
        if (!body->is_written[location] || body->is_counter[location])
            continue;
        struct trace trace = {0};
        trace.cycles[location] = 1;
        VECTOR_EACH (step, &body->steps)
            follow_step(&trace, step);
        if (trace.cycles[location] <= 1)
            continue;
        enum dependence found = trace.serves_more ? DEPENDENCE_RECURRENCE : DEPENDENCE_REDUCTION;
        body->dependence = MAX(body->dependence, found);
        body->chains_in_memory |= location >= REGISTERS;
        body->chain_cycles = MAX(body->chain_cycles, trace.cycles[location] - 1);
    }
}
