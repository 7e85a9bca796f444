// Feeds damaged copies of this program's own unwind tables to the parsers that read them. Built
// with ASan and UBSan, which catch a read outside the copy.
#define _GNU_SOURCE 1
#include "runtime/unwind/registers.h"

#include <link.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { ROUNDS = 3000, LOOKUPS = 40 };

static uintptr_t header, tables_end, code, code_bytes;

static int find_tables(struct dl_phdr_info *program, size_t size, void *unused)
{
    (void)size, (void)unused;
    for (int i = program->dlpi_phnum; i-- > 0;) {
        const ElfW(Phdr) *segment = &program->dlpi_phdr[i];
        uintptr_t start = program->dlpi_addr + segment->p_vaddr;
        if (segment->p_type == PT_GNU_EH_FRAME)
            header = start;
        if (segment->p_type == PT_LOAD && header - start < segment->p_memsz)
            tables_end = start + segment->p_memsz;
        if (segment->p_type == PT_LOAD && segment->p_flags & PF_X)
            code = start, code_bytes = segment->p_memsz;
    }
    return 1;
}

static bool read_anything(void *context, uintptr_t address, uint64_t *out)
{
    (void)context;
    *out = address * 31;
    return address % 16 != 4;
}

static bool steps_up(const struct unwind_tables *tables, uintptr_t pc)
{
    static struct cfi_machine machine;
    struct registers callee = {.known = (1U << REGISTER_COUNT) - 1}, caller;
    struct fde fde;
    return fde_find(tables, pc, &fde) && cfi_run(&machine, &fde, pc) &&
           registers_of_caller(&callee, &machine.row, &(struct memory_reader){read_anything, NULL},
                               &caller);
}

// Random bytes as the expression that gives the caller's stack pointer.
static bool evaluates(void)
{
    static const uint8_t operations[] = {0x06, 0x08, 0x0f, 0x10, 0x11, 0x12, 0x13,
                                         0x1a, 0x1c, 0x1e, 0x21, 0x22, 0x23, 0x24,
                                         0x25, 0x2a, 0x33, 0x77, 0x8f, 0xff};
    uint32_t length = 1 + random() % 12;
    uint8_t *bytes = malloc(length);
    for (uint32_t i = 0; i < length; i++)
        bytes[i] = operations[random() % sizeof operations];
    struct cfi_row row = {
        .cfa = {.how = CFI_EXPRESSION, .expression_bytes = length, .operand = (uintptr_t)bytes},
        .registers[REGISTER_PC].how = CFI_CFA_PLUS};
    struct registers callee = {.known = 0xff}, caller;
    bool worked =
        registers_of_caller(&callee, &row, &(struct memory_reader){read_anything, NULL}, &caller);
    free(bytes);
    return worked;
}

int main(void)
{
    long whole = 0, damaged = 0, expressions = 0;
    dl_iterate_phdr(find_tables, NULL);
    srandom(1);
    for (int round = 0; round < ROUNDS; round++) {
        size_t bytes =
            tables_end - header - (round % 8 == 7 ? random() % (tables_end - header) : 0);
        uint8_t *copy = memcpy(malloc(bytes), (void *)header, bytes);
        for (int flips = round % 2 * (1 + (int)(random() % 200)); flips > 0; flips--)
            copy[random() % bytes] = random() % 3 ? random() : 0xff;
        struct unwind_tables tables = {(uintptr_t)copy, (uintptr_t)copy, (uintptr_t)copy + bytes};
        for (int i = 0; i < LOOKUPS; i++) { // The tables name code by its distance from themselves.
            *(round % 2 ? &damaged : &whole) +=
                steps_up(&tables, code + random() % code_bytes - header + (uintptr_t)copy);
            expressions += evaluates();
        }
        free(copy);
    }
    printf("%ld %ld %ld %d\n", whole, damaged, expressions, ROUNDS / 2 * LOOKUPS);
    return 0;
}
