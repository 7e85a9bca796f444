// Each value is followed as a sum of multiples of unknowns: what the locations held when the pass
// began, and the results of instructions that are not linear. A first reading finds the counters,
// and a second, which knows how they move, gives each address its movement.
#include "symbols/loop_body.h"

#include <sys/param.h>

enum { MOST_TERMS = 4 };

// A load that trails a store by more passes than this leaves room for a vector.
enum { NEAREST_FREE_PASSES = 8 };

// Numbers wrap around, as they do in the machine.
struct sum {
    uint64_t constant;
    size_t count;
    struct term {
        uint32_t unknown; // A location, or MOST_LOCATIONS and on for the results of steps.
        uint64_t factor;
    } terms[MOST_TERMS];
};

struct reading {
    struct body *body;
    struct sum held[MOST_LOCATIONS];
    struct movement *unknowns;
    struct sum *addresses; // Of each step.
    uint32_t result;       // The unknown of the step that is being read.
};

static const struct movement computed = {MOTION_COMPUTED, NO_REGISTER, 0};

static struct sum sum_of(uint32_t unknown)
{
    return (struct sum){.count = 1, .terms = {{unknown, 1}}};
}

static struct movement add_movements(struct movement a, struct movement b, uint64_t factor)
{
    b.stride = (int64_t)(b.stride * factor);
    if (a.motion != b.motion)
        return a.motion > b.motion ? a : b;
    a.stride = (int64_t)((uint64_t)a.stride + b.stride);
    a.unit = a.unit == b.unit ? a.unit : NO_REGISTER;
    return a;
}

static struct movement movement_of(const struct reading *reading, const struct sum *sum)
{
    struct movement all = {.unit = NO_REGISTER};
    for (const struct term *term = sum->terms; term < sum->terms + sum->count; term++)
        all = add_movements(all, reading->unknowns[term->unknown], term->factor);
    if (all.motion == MOTION_STEADY && !all.stride)
        all.motion = MOTION_FIXED;
    return all;
}

static struct sum new_unknown(struct reading *reading, struct movement movement)
{
    reading->unknowns[reading->result] = movement;
    return sum_of(reading->result);
}

// a + factor * b.
static struct sum add(struct reading *reading, struct sum a, struct sum b, uint64_t factor)
{
    struct sum sum = a;
    sum.constant += factor * b.constant;
    for (const struct term *term = b.terms; term < b.terms + b.count; term++) {
        size_t n = 0;
        while (n < sum.count && sum.terms[n].unknown != term->unknown)
            n++;
        if (n == MOST_TERMS)
            return new_unknown(
                reading, add_movements(movement_of(reading, &a), movement_of(reading, &b), factor));
        if (n == sum.count)
            sum.terms[sum.count++] = (struct term){term->unknown, 0};
        if (!(sum.terms[n].factor += factor * term->factor))
            sum.terms[n] = sum.terms[--sum.count];
    }
    return sum;
}

static struct sum held_in(const struct reading *reading, uint8_t location)
{
    return location < MOST_LOCATIONS ? reading->held[location] : (struct sum){0};
}

static struct sum address_of(struct reading *reading, const struct memory_operand *memory)
{
    struct sum sum = held_in(reading, memory->base);
    sum.constant += memory->offset;
    return add(reading, sum, held_in(reading, memory->index), memory->scale);
}

static struct sum loaded(struct reading *reading, const struct body_step *step)
{
    if (step->slot != NO_LOCATION)
        return reading->held[step->slot];
    enum motion motion = step->address.motion == MOTION_FIXED ? MOTION_FIXED : MOTION_LOADED;
    return new_unknown(reading, (struct movement){motion, NO_REGISTER, 0});
}

// The movement of `sum` times, or in steps of, an amount that the loop does not change.
static struct movement scaled_by(const struct sum *amount, uint64_t stride)
{
    bool is_register = amount->count == 1 && amount->terms[0].unknown < FIRST_VECTOR_REGISTER;
    if (!is_register)
        return (struct movement){MOTION_SCALED, NO_REGISTER, 0};
    return (struct movement){MOTION_SCALED, amount->terms[0].unknown,
                             (int64_t)(stride * amount->terms[0].factor)};
}

// The result of what is not linear.
static struct sum mix(struct reading *reading, const struct sum *inputs, size_t count,
                      bool is_product)
{
    struct movement most = {.unit = NO_REGISTER};
    const struct sum *fixed = NULL;
    for (size_t n = 0; n < count; n++) {
        struct movement movement = movement_of(reading, &inputs[n]);
        fixed = movement.motion == MOTION_FIXED ? &inputs[n] : fixed;
        most = movement.motion > most.motion ? movement : most;
    }
    if (most.motion == MOTION_STEADY && is_product && fixed)
        most = scaled_by(fixed, most.stride);
    else if (most.motion != MOTION_FIXED && most.motion != MOTION_LOADED)
        most = computed;
    return new_unknown(reading, most);
}

static struct sum subtract(struct reading *reading, const struct instruction *instruction,
                           const struct sum inputs[2], size_t first_register)
{
    bool is_first = instruction->addend == first_register;
    return add(reading, inputs[is_first], inputs[!is_first], -1);
}

static struct sum result_of(struct reading *reading, const struct body_step *step)
{
    const struct instruction *instruction = step->instruction;
    struct sum inputs[REGISTERS + 2];
    size_t count = 0;
    for (uint64_t rest = instruction->reads; rest; rest &= rest - 1)
        inputs[count++] = reading->held[__builtin_ctzll(rest)];
    if (instruction->memory.is_read)
        inputs[count++] = loaded(reading, step);
    if (instruction->has_constant)
        inputs[count++] = (struct sum){.constant = instruction->constant};
    enum effect effect = instruction->width_bits ? EFFECT_OTHER : instruction->effect;
    if (instruction->flow == FLOW_CALL)
        return new_unknown(reading, computed);
    if (effect == EFFECT_ADDRESS)
        return address_of(reading, &instruction->memory);
    if (effect == EFFECT_COPY && count == 1)
        return inputs[0];
    if (effect == EFFECT_ADD && (count == 1 || count == 2))
        return add(reading, inputs[0], inputs[count - 1], 1);
    if (effect == EFFECT_SUBTRACT && count == 2)
        return subtract(reading, instruction, inputs,
                        __builtin_ctzll(instruction->reads | UINT64_C(1) << REGISTERS));
    if (effect == EFFECT_MULTIPLY && count == 2 && !inputs[1].count)
        return add(reading, (struct sum){0}, inputs[0], inputs[1].constant);
    return mix(reading, inputs, count, effect == EFFECT_MULTIPLY);
}

static void read_pass(struct reading *reading)
{
    struct body *body = reading->body;
    for (uint32_t n = 0; n < MOST_LOCATIONS; n++)
        reading->held[n] = sum_of(n);
    for (size_t n = 0; n < body->steps.count; n++) {
        struct body_step *step = &body->steps.items[n];
        reading->result = MOST_LOCATIONS + n;
        reading->addresses[n] = address_of(reading, &step->instruction->memory);
        step->address = movement_of(reading, &reading->addresses[n]);
        struct sum result = result_of(reading, step);
        for (uint64_t rest = step->instruction->writes; rest; rest &= rest - 1)
            reading->held[__builtin_ctzll(rest)] = result;
        if (step->slot != NO_LOCATION && step->instruction->memory.is_written)
            reading->held[step->slot] = result;
    }
}

// A call that is seldom made, as sqrt's for errno, spoils a register, which is then set anew.
static bool is_restored_after_call(const struct reading *reading, uint32_t location)
{
    VECTOR_EACH (step, &reading->body->steps)
        if (step->instruction->writes & register_bit(location))
            return step->instruction->flow == FLOW_CALL &&
                   movement_of(reading, &reading->held[location]).motion == MOTION_FIXED;
    return false;
}

// From what a first reading left in the location.
static struct movement find_movement(struct reading *reading, uint32_t location)
{
    struct sum change = add(reading, reading->held[location], sum_of(location), -1);
    if (reading->body->unsettled & register_bit(location))
        return computed;
    if (is_restored_after_call(reading, location))
        return (struct movement){MOTION_FIXED, NO_REGISTER, 0};
    if (!change.count)
        return (struct movement){change.constant ? MOTION_STEADY : MOTION_FIXED, NO_REGISTER,
                                 (int64_t)change.constant};
    enum motion motion = movement_of(reading, &change).motion;
    if (motion == MOTION_FIXED)
        return scaled_by(&change, 1);
    return (struct movement){MAX(motion, MOTION_COMPUTED), NO_REGISTER, 0};
}

static void find_counters(struct reading *reading)
{
    struct body *body = reading->body;
    struct movement found[MOST_LOCATIONS];
    for (uint32_t n = 0; n < MOST_LOCATIONS; n++)
        reading->unknowns[n] =
            body->is_written[n] ? computed : (struct movement){.unit = NO_REGISTER};
    read_pass(reading);
    reading->result = MOST_LOCATIONS + body->steps.count;
    for (uint32_t n = 0; n < MOST_LOCATIONS; n++) {
        found[n] = find_movement(reading, n);
        body->is_counter[n] = body->is_written[n] && found[n].motion <= MOTION_SCALED;
    }
    memcpy(reading->unknowns, found, sizeof found);
    // Some are a copy of a counter, a pass behind it.
    for (uint32_t n = 0; n < MOST_LOCATIONS; n++) {
        const struct sum *held = &reading->held[n];
        if (held->count == 1 && held->terms[0].unknown < MOST_LOCATIONS &&
            held->terms[0].unknown != n && body->is_counter[held->terms[0].unknown])
            reading->unknowns[n] = movement_of(reading, held);
    }
}

// Whether a load takes what a store of one of the last few passes left, as in a[i] = f(a[i - 1]).
static bool trails(struct reading *reading, size_t load, size_t store)
{
    struct movement address = reading->body->steps.items[store].address;
    struct sum gap = add(reading, reading->addresses[store], reading->addresses[load], -1);
    double passes = (double)(int64_t)gap.constant / (double)address.stride;
    return !gap.count && passes >= 1 && passes <= NEAREST_FREE_PASSES &&
           passes == (double)(int)passes;
}

static bool has_recurrence_in_memory(struct reading *reading)
{
    const struct body *body = reading->body;
    reading->result = MOST_LOCATIONS + body->steps.count;
    VECTOR_EACH (store, &body->steps) {
        if (!store->instruction->memory.is_written || store->address.motion != MOTION_STEADY)
            continue;
        VECTOR_EACH (load, &body->steps)
            if (load->instruction->memory.is_read && load->address.motion == MOTION_STEADY &&
                trails(reading, load - body->steps.items, store - body->steps.items))
                return true;
    }
    return false;
}

void body_find_strides(struct body *body)
{
    size_t count = body->steps.count + 1;
    AUTO_FREE struct movement *unknowns = memory_zeroed(MOST_LOCATIONS + count, sizeof *unknowns);
    AUTO_FREE struct sum *addresses = memory_zeroed(count, sizeof *addresses);
    struct reading reading = {body, .unknowns = unknowns, .addresses = addresses};
    find_counters(&reading);
    read_pass(&reading);
    if (has_recurrence_in_memory(&reading))
        body->dependence = DEPENDENCE_RECURRENCE;
}
