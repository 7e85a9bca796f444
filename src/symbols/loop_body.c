#include "symbols/loop_body.h"

static int by_order(const void *a, const void *b)
{
    return COMPARE((*(const struct step *const *)a)->order,
                   (*(const struct step *const *)b)->order);
}

static void gather_steps(struct body *body, const struct code *code, uint32_t loop)
{
    AUTO_FREE bool *is_within = memory_zeroed(loop + 1, sizeof *is_within);
    for (uint32_t n = loop + 1; n--;) {
        uint32_t parent = code->loops.items[n].parent;
        is_within[n] = n == loop || (parent <= loop && is_within[parent]);
    }
    AUTO_VECTOR VECTOR(const struct step *) own = {0};
    VECTOR_EACH (step, &code->steps)
        if (step->loop == loop)
            *VECTOR_ADD(&own) = step;
        else if (step->loop < loop && is_within[step->loop])
            body->unsettled |= step->instruction.writes;
    VECTOR_SORT(&own, by_order);
    VECTOR_EACH (step, &own)
        *VECTOR_ADD(&body->steps) = (struct body_step){
            &(*step)->instruction, *step - code->steps.items, .slot = NO_LOCATION};
}

static uint64_t address_registers(const struct instruction *instruction)
{
    return register_bit(instruction->memory.base) | register_bit(instruction->memory.index);
}

static bool is_same_address(const struct memory_operand *a, const struct memory_operand *b)
{
    return a->offset == b->offset && a->base == b->base && a->index == b->index &&
           a->scale == b->scale;
}

static void find_locations(struct body *body)
{
    uint64_t written = body->unsettled;
    VECTOR_EACH (step, &body->steps)
        written |= step->instruction->writes;
    for (int n = 0; n < REGISTERS; n++)
        body->is_written[n] = written >> n & 1;
    const struct memory_operand *slots[MOST_LOCATIONS];
    size_t end = REGISTERS;
    VECTOR_EACH (step, &body->steps) {
        const struct memory_operand *memory = &step->instruction->memory;
        if (!instruction_uses_memory(step->instruction) ||
            address_registers(step->instruction) & written)
            continue;
        size_t n = REGISTERS;
        while (n < end && !is_same_address(slots[n], memory))
            n++;
        if (n == MOST_LOCATIONS)
            continue;
        end += n == end;
        slots[n] = memory;
        step->slot = n;
        body->is_written[n] |= memory->is_written;
    }
}

struct body body_read(const struct code *code, uint32_t loop)
{
    struct body body = {0};
    gather_steps(&body, code, loop);
    body.is_studied = body.steps.count <= LONGEST_BODY;
    if (body.is_studied) {
        find_locations(&body);
        body_find_strides(&body);
        body_find_chains(&body);
    }
    return body;
}

void body_deinit(struct body *body)
{
    free(body->steps.items);
}

// The registers that the steps from `from` up to `to` write, going round the loop. A counter stays
// near enough to what it was.
static uint64_t changed_between(const struct body *body, size_t from, size_t to)
{
    uint64_t changed = body->unsettled;
    for (size_t n = from; n != to; n = (n + 1) % body->steps.count) {
        const struct instruction *instruction = body->steps.items[n].instruction;
        bool only_steps = instruction->has_constant && (instruction->effect == EFFECT_ADD ||
                                                        instruction->effect == EFFECT_SUBTRACT);
        changed |= only_steps ? 0 : instruction->writes;
    }
    return changed;
}

bool body_shows_address(const struct body *body, size_t access, size_t now)
{
    uint64_t needed = address_registers(body->steps.items[access].instruction);
    if (needed >> FIRST_VECTOR_REGISTER)
        return false;
    for (int n = 0; n < FIRST_VECTOR_REGISTER; n++)
        if (body->is_counter[n])
            needed &= ~register_bit(n);
    return !needed || access == now ||
           !(needed & changed_between(body, access, now) & changed_between(body, now, access));
}
