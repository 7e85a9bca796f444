#include "symbols/unwind_table.h"

#include <dwarf.h>
#include <stdlib.h>
#include <string.h>

// .eh_frame_hdr, in the encodings that every linker writes.
struct search_header {
    uint8_t version, pointer_encoding, count_encoding, entry_encoding;
    int32_t eh_frame;
    uint32_t count;
};
enum { ENTRY_BYTES = 8 };

// Found through the program headers, which outlast even the removal of the section headers.
static Elf_Data *search_table_of(Elf *elf, uint64_t *address)
{
    GElf_Phdr segment;
    for (int i = 0; gelf_getphdr(elf, i, &segment); i++)
        if (segment.p_type == PT_GNU_EH_FRAME) {
            *address = segment.p_vaddr;
            return elf_getdata_rawchunk(elf, segment.p_offset, segment.p_filesz, ELF_T_BYTE);
        }
    return NULL;
}

void unwind_table_init(struct unwind_table *table, const struct elf_file *file)
{
    *table = (struct unwind_table){0};
    Elf_Data *data = search_table_of(file->elf, &table->base);
    struct search_header header;
    if (!data || data->d_size < sizeof header)
        return;
    memcpy(&header, data->d_buf, sizeof header);
    if (header.version != 1 || (header.pointer_encoding & 7) != DW_EH_PE_udata4 ||
        header.count_encoding != DW_EH_PE_udata4 ||
        header.entry_encoding != (DW_EH_PE_datarel | DW_EH_PE_sdata4) ||
        header.count > (data->d_size - sizeof header) / ENTRY_BYTES)
        return;
    table->rules = dwarf_getcfi_elf(file->elf);
    table->entries = (const char *)data->d_buf + sizeof header;
    table->count = header.count;
}

void unwind_table_deinit(struct unwind_table *table)
{
    dwarf_cfi_end(table->rules);
}

static uint64_t start_of_entry(const struct unwind_table *table, size_t entry)
{
    int32_t offset;
    memcpy(&offset, table->entries + entry * ENTRY_BYTES, sizeof offset);
    return table->base + offset;
}

struct range unwind_table_function(const struct unwind_table *table, uint64_t address)
{
    // libdw knows whether an FDE covers the address, but does not tell where that FDE begins.
    Dwarf_Frame *frame;
    if (!table->count || dwarf_cfi_addrframe(table->rules, address, &frame))
        return (struct range){.start = address, .end = address};
    free(frame);
    size_t low = 0, high = table->count;
    while (high - low > 1) {
        size_t middle = low + (high - low) / 2;
        *(start_of_entry(table, middle) <= address ? &low : &high) = middle;
    }
    return (struct range){.start = start_of_entry(table, low),
                          .end = high < table->count ? start_of_entry(table, high) : table->base};
}
