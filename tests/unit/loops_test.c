#include "support/unit.h"
#include "symbols/loop_body.h"

enum { START = 0x1000 };

// Assembles a function into `name`, which ends at `name_end`.
#define CODE(name, text)                                                                \
    __asm__(".pushsection .rodata\n" #name ":\n" text "\n" #name "_end:\n.popsection"); \
    extern const uint8_t(name)[] __attribute__((visibility("hidden"))),                 \
        name##_end[] __attribute__((visibility("hidden")))
#define PART(name) ((struct code_part){START, name, name##_end - (name)})

// `parts` ends with an empty one.
static struct code_part find(void *parts, uint64_t address)
{
    const struct code_part *part = parts;
    while (part->length && address - part->address >= part->length)
        part++;
    return *part;
}

static struct code decode(struct code_part part)
{
    if (!instruction_has_decoder)
        skip();
    return code_read(find, (struct code_part[]){part, {0}}, START);
}

static size_t size_of_loop(const struct code *code, uint32_t loop)
{
    AUTO_BODY struct body body = body_read(code, loop);
    return body.steps.count;
}

CODE(nest, "1: xor %eax, %eax; 2: inc %rax; test $1, %al; jz 2b; cmp %rax, %rsi; jne 2b;"
           "dec %rdi; jnz 1b; 3: dec %rcx; jnz 3b; ret");

TEST(back_edges_to_one_place_make_one_loop_within_its_nest)
{
    AUTO_CODE struct code code = decode(PART(nest));
    assert_int_equal(code.loops.count, 3);
    uint32_t outer = code.steps.items[0].loop, inner = code.steps.items[1].loop;
    assert_int_equal(code.loops.items[inner].parent, outer);
    assert_false(code.loops.items[outer].is_innermost);
    assert_int_equal(size_of_loop(&code, inner), 5);
    assert_int_equal(size_of_loop(&code, outer), 3);
    assert_int_equal(code.loops.items[code.steps.items[8].loop].parent, CODE_NONE);
    assert_int_equal(code.steps.items[10].loop, CODE_NONE);
}

CODE(backward_jump, "test %edi, %edi; jz 2f; 1: ret; 2: inc %eax; jmp 1b");
CODE(dispatch, "1: jmp *(%rsi,%rax,8); nop; inc %rax; jmp 1b; dec %rax; jmp 1b");

TEST(only_cycles_are_loops_even_through_a_table)
{
    AUTO_CODE struct code none = decode(PART(backward_jump)), one = decode(PART(dispatch));
    assert_int_equal(none.loops.count, 0);
    assert_int_equal(one.loops.count, 1);
    assert_int_equal(size_of_loop(&one, 0), 5);
}

CODE(split, "1: inc %rax; jmp 2f; 3: nop; nop; 4: dec %rdi; js 1b; 2: jz 3b; jmp 4b");

TEST(a_cold_part_joins_its_function)
{
    if (!instruction_has_decoder)
        skip();
    // The first two instructions stand for the cold part.
    struct code_part parts[] = {
        {START, split, 5}, {START + 5, split + 5, split_end - split - 5}, {0}};
    for (int from = 0; from < 2; from++) {
        AUTO_CODE struct code code = code_read(find, parts, parts[from].address);
        assert_int_equal(code.steps.count, 8);
        assert_int_not_equal(code.steps.items[0].loop, CODE_NONE);
    }
}

#define LOOP(name, text) CODE(name, "1:" text "; add $8, %rax; cmp %rax, %rdx; jne 1b; ret")
LOOP(copy, "movsd (%rsi,%rax), %xmm0; mulsd %xmm1, %xmm0; movsd %xmm0, (%rdi,%rax)");
LOOP(sum, "addsd (%rsi,%rax), %xmm0");
LOOP(fused_sum, "vmovsd (%rdi,%rax), %xmm1; vfmadd231sd (%rsi,%rax), %xmm1, %xmm0");
LOOP(horner, "vfmadd213sd (%rsi,%rax), %xmm1, %xmm0");
LOOP(burn, "mulsd %xmm1, %xmm0; addsd %xmm2, %xmm0");
LOOP(prefix, "addsd (%rsi,%rax), %xmm0; movsd %xmm0, (%rdi,%rax)");
LOOP(trailing, "movsd -8(%rdi,%rax), %xmm0; mulsd %xmm1, %xmm0; movsd %xmm0, (%rdi,%rax)");
LOOP(leading, "movsd 8(%rdi,%rax), %xmm0; mulsd %xmm1, %xmm0; movsd %xmm0, (%rdi,%rax)");
LOOP(converted, "cvtsi2sd %rax, %xmm0; sqrtsd %xmm0, %xmm1; movsd %xmm1, (%rdi,%rax)");
LOOP(on_stack, "movsd -8(%rbp), %xmm0; mulsd %xmm1, %xmm0; movsd %xmm0, -8(%rbp)");
LOOP(row, "movsd (%rsi), %xmm0; add %rcx, %rsi");
LOOP(gather, "movslq (%rdi,%rax), %rcx; movsd (%rsi,%rcx,8), %xmm0");
LOOP(chase, "mov (%rsi), %rsi");
LOOP(hashed, "mov %rax, %rcx; xor %r8, %rcx; mov (%rsi,%rcx), %r9");
CODE(restored, "1: movsd (%rax,%rbx), %xmm0; jns 2f; call *%r12; lea 64(%r13), %rax;"
               "2: add $8, %rbx; cmp %rbx, %r14; jne 1b; ret");

TEST(strides_and_dependences_are_told)
{
    const struct {
        struct code_part part;
        size_t access;
        enum motion motion;
        enum dependence dependence;
    } cases[] = {
        {PART(copy), 2, MOTION_STEADY, DEPENDENCE_NONE},
        {PART(sum), 0, MOTION_STEADY, DEPENDENCE_REDUCTION},
        {PART(fused_sum), 1, MOTION_STEADY, DEPENDENCE_REDUCTION},
        {PART(horner), 0, MOTION_STEADY, DEPENDENCE_RECURRENCE},
        {PART(burn), 0, MOTION_FIXED, DEPENDENCE_RECURRENCE},
        {PART(prefix), 1, MOTION_STEADY, DEPENDENCE_RECURRENCE},
        {PART(trailing), 0, MOTION_STEADY, DEPENDENCE_RECURRENCE},
        {PART(leading), 0, MOTION_STEADY, DEPENDENCE_NONE},
        {PART(converted), 2, MOTION_STEADY, DEPENDENCE_NONE},
        {PART(on_stack), 0, MOTION_FIXED, DEPENDENCE_RECURRENCE},
        {PART(row), 0, MOTION_SCALED, DEPENDENCE_NONE},
        {PART(gather), 1, MOTION_LOADED, DEPENDENCE_NONE},
        {PART(chase), 0, MOTION_LOADED, DEPENDENCE_RECURRENCE},
        {PART(hashed), 2, MOTION_COMPUTED, DEPENDENCE_NONE},
        {PART(restored), 0, MOTION_STEADY, DEPENDENCE_NONE},
    };
    for (size_t n = 0; n < COUNT_OF(cases); n++) {
        AUTO_CODE struct code code = decode(cases[n].part);
        AUTO_BODY struct body body = body_read(&code, 0);
        struct movement address = body.steps.items[cases[n].access].address;
        if (address.motion != cases[n].motion || body.dependence != cases[n].dependence)
            fail_msg("case %zu has motion %d, dependence %d", n, address.motion, body.dependence);
        if (address.motion == MOTION_STEADY)
            assert_int_equal(address.stride, 8);
    }
}

TEST(damaged_code_is_read_safely)
{
    const struct code_part seeds[] = {PART(nest), PART(dispatch), PART(trailing), PART(gather)};
    size_t loops = 0;
    for (int round = 0; round < 3000; round++) {
        struct code_part part = seeds[seeded_below(COUNT_OF(seeds))];
        AUTO_FREE uint8_t *bytes = memcpy(memory_zeroed(part.length, 1), part.bytes, part.length);
        for (size_t changes = 1 + seeded_below(round % 10 ? 3 : 30); changes--;)
            bytes[seeded_below(part.length)] = seeded_below(256);
        part.bytes = bytes;
        AUTO_CODE struct code code = decode(part);
        for (uint32_t loop = 0; loop < code.loops.count; loop++, loops++) {
            assert_true(code.loops.items[loop].parent > loop);
            assert_true(size_of_loop(&code, loop) > 0);
        }
    }
    assert_true(loops > 1000);
}

TEST(the_deepest_nest_is_found_and_longer_code_refused)
{
    enum { DEPTH = LONGEST_CODE_BYTES / 7 };
    AUTO_FREE uint8_t *bytes = memory_zeroed(LONGEST_CODE_BYTES + 1, 1);
    memset(bytes, 0xfc, DEPTH); // cld, which takes one byte.
    for (int32_t n = 0, at = DEPTH; n < DEPTH; n++, at += 6) {
        memcpy(bytes + at, (uint8_t[]){0x0f, 0x85}, 2); // jne
        memcpy(bytes + at + 2, &(int32_t){DEPTH - 1 - n - (at + 6)}, sizeof(int32_t));
    }
    AUTO_CODE struct code deep = decode((struct code_part){START, bytes, (size_t)7 * DEPTH});
    assert_int_equal(deep.loops.count, DEPTH);
    AUTO_CODE struct code longer = decode((struct code_part){START, bytes, LONGEST_CODE_BYTES + 1});
    assert_int_equal(longer.steps.count, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(back_edges_to_one_place_make_one_loop_within_its_nest),
        cmocka_unit_test(only_cycles_are_loops_even_through_a_table),
        cmocka_unit_test(a_cold_part_joins_its_function),
        cmocka_unit_test(strides_and_dependences_are_told),
        cmocka_unit_test(damaged_code_is_read_safely),
        cmocka_unit_test(the_deepest_nest_is_found_and_longer_code_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
