#include "symbols/arch/plt.h"

#include "base/memory.h"

#include <string.h>

// On x86-64 each stub holds one `jmp *slot(%rip)`: two bytes, then a 32-bit distance.
enum { JUMP_BYTES = 6, USUAL_STUB_BYTES = 16 };

// The address of the GOT slot that the stub jumps through, or 0.
static uint64_t slot_of(const struct elf_file *file, const char *section_name, uint64_t address)
{
    GElf_Shdr header;
    Elf_Data *code = elf_getdata(elf_file_section(file, section_name, &header), NULL);
    if (!code || address - header.sh_addr >= code->d_size)
        return 0;
    size_t stub_bytes = header.sh_entsize == 8 ? 8 : USUAL_STUB_BYTES;
    size_t offset = (address - header.sh_addr) / stub_bytes * stub_bytes;
    if (offset + stub_bytes > code->d_size)
        return 0;
    const char *stub = (const char *)code->d_buf + offset;
    const char *jump = memmem(stub, stub_bytes - sizeof(int32_t), "\xff\x25", 2);
    if (!jump)
        return 0;
    int32_t distance;
    memcpy(&distance, jump + 2, sizeof distance);
    return header.sh_addr + offset + (jump - stub) + JUMP_BYTES + distance;
}

static const char *symbol_in_slot(const struct elf_file *file, const char *section_name,
                                  uint64_t slot)
{
    GElf_Shdr header, symbols_header;
    Elf_Data *relocations = elf_getdata(elf_file_section(file, section_name, &header), NULL);
    Elf_Data *symbols = elf_getdata(elf_file_section(file, ".dynsym", &symbols_header), NULL);
    GElf_Rela relocation;
    GElf_Sym symbol;
    for (int i = 0; gelf_getrela(relocations, i, &relocation); i++)
        if (relocation.r_offset == slot &&
            gelf_getsym(symbols, GELF_R_SYM(relocation.r_info), &symbol) && symbol.st_name)
            return elf_strptr(file->elf, symbols_header.sh_link, symbol.st_name);
    return NULL;
}

const char *plt_target(const struct elf_file *file, uint64_t address)
{
    static const char *const stub_sections[] = {".plt", ".plt.sec", ".plt.got"};
    GElf_Ehdr header;
    if (!gelf_getehdr(file->elf, &header) || header.e_machine != EM_X86_64)
        return NULL;
    uint64_t slot = 0;
    for (size_t i = 0; !slot && i < COUNT_OF(stub_sections); i++)
        slot = slot_of(file, stub_sections[i], address);
    if (!slot)
        return NULL;
    const char *symbol = symbol_in_slot(file, ".rela.plt", slot);
    return symbol ? symbol : symbol_in_slot(file, ".rela.dyn", slot);
}
