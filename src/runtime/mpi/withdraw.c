// Weak references that were bound to such a wrapper are set to NULL. Once an MPI is there, the
// wrapper is also struck from the runtime's symbol table, for dlsym and for later libraries.
//
// An indirect function could do both, but the loader complains on stderr when a library that is
// relocated before the runtime refers to one.
#include "runtime/mpi/withdraw.h"

#include "runtime/sys.h"
#include "runtime/wrapper.h"

#include <errno.h>
#include <link.h>
#include <sys/mman.h>

struct tables {
    const Elf64_Sym *symbols;
    const char *names;
    const uint32_t *gnu_hash;
    const Elf64_Rela *relocations;
    size_t relocation_count;
    size_t relative_count; // These come first, and name no symbol.
};

// The runtime's own, which the linker provides: its first byte, and the end of its code.
extern const char __ehdr_start[] __attribute__((visibility("hidden")));
extern const char __etext[] __attribute__((visibility("hidden")));

static bool is_in_runtime(uintptr_t address)
{
    return address >= (uintptr_t)__ehdr_start && address < (uintptr_t)__etext;
}

static struct tables tables_in(const Elf64_Dyn *entry, uintptr_t base)
{
    struct tables tables = {0};
    for (; entry->d_tag != DT_NULL; entry++) {
        // The loader has added the base to addresses, unless the table is read-only.
        uintptr_t value = entry->d_un.d_val;
        const void *address = (const void *)(value < base ? base + value : value);
        if (entry->d_tag == DT_SYMTAB)
            tables.symbols = address;
        else if (entry->d_tag == DT_STRTAB)
            tables.names = address;
        else if (entry->d_tag == DT_GNU_HASH)
            tables.gnu_hash = address;
        else if (entry->d_tag == DT_RELA)
            tables.relocations = address;
        else if (entry->d_tag == DT_RELASZ)
            tables.relocation_count = value / sizeof(Elf64_Rela);
        else if (entry->d_tag == DT_RELACOUNT)
            tables.relative_count = value;
    }
    return tables;
}

static uintptr_t page_of(uintptr_t address)
{
    return address & -(uintptr_t)ARCH_PAGE_BYTES;
}

static int protection_at(const struct dl_phdr_info *object, uintptr_t address)
{
    int protection = PROT_READ;
    for (int i = 0; i < object->dlpi_phnum; i++) {
        const Elf64_Phdr *segment = &object->dlpi_phdr[i];
        uintptr_t start = object->dlpi_addr + segment->p_vaddr, end = start + segment->p_memsz;
        if (segment->p_type == PT_GNU_RELRO && address >= page_of(start) && address < page_of(end))
            return PROT_READ;
        if (segment->p_type == PT_LOAD && address >= start && address < end)
            protection |= (segment->p_flags & PF_W ? PROT_WRITE : 0) |
                          (segment->p_flags & PF_X ? PROT_EXEC : 0);
    }
    return protection;
}

static void clear_word(const struct dl_phdr_info *object, uintptr_t address)
{
    int protection = protection_at(object, address);
    if (SYS(mprotect, page_of(address), ARCH_PAGE_BYTES, protection | PROT_WRITE) != 0)
        return;
    __atomic_store_n((uintptr_t *)address, 0, __ATOMIC_RELAXED);
    SYS(mprotect, page_of(address), ARCH_PAGE_BYTES, protection);
}

static bool is_missing(const char *name)
{
    const char *plain = name + (name[0] == 'P');
    return plain[0] == 'M' && plain[1] == 'P' && plain[2] == 'I' && plain[3] == '_' &&
           !symbol_next_locked(name);
}

static void clear_weak_references(const struct dl_phdr_info *object, const struct tables *tables)
{
    for (size_t i = tables->relative_count; i < tables->relocation_count; i++) {
        const Elf64_Rela *relocation = &tables->relocations[i];
        const Elf64_Sym *symbol = &tables->symbols[ELF64_R_SYM(relocation->r_info)];
        uintptr_t slot = object->dlpi_addr + relocation->r_offset;
        if (ELF64_ST_BIND(symbol->st_info) == STB_WEAK && symbol->st_shndx == SHN_UNDEF &&
            slot % sizeof slot == 0 && is_in_runtime(*(const uintptr_t *)slot) &&
            is_missing(tables->names + symbol->st_name))
            clear_word(object, slot);
    }
}

// The loader passes over a symbol whose value is 0.
static void strike_exports(const struct dl_phdr_info *object, const struct tables *tables)
{
    const uint32_t *header = tables->gnu_hash;
    uint32_t bucket_count = header[0], first_symbol = header[1], filter_words = header[2];
    const uint32_t *buckets = header + 4 + 2 * filter_words, *hashes = buckets + bucket_count;
    for (uint32_t bucket = 0; bucket < bucket_count; bucket++) {
        // The last hash in a bucket is odd.
        for (uint32_t i = buckets[bucket]; i; i = hashes[i - first_symbol] & 1 ? 0 : i + 1) {
            const Elf64_Sym *symbol = &tables->symbols[i];
            if (symbol->st_value && is_missing(tables->names + symbol->st_name))
                clear_word(object, (uintptr_t)&symbol->st_value);
        }
    }
}

// The loader's lock, which is recursive, keeps two threads from changing a page at once.
static int withdraw_in(struct dl_phdr_info *object, size_t size, void *unused)
{
    (void)size, (void)unused;
    for (int i = 0; i < object->dlpi_phnum; i++) {
        const Elf64_Phdr *segment = &object->dlpi_phdr[i];
        if (segment->p_type != PT_DYNAMIC)
            continue;
        struct tables tables =
            tables_in((const Elf64_Dyn *)(object->dlpi_addr + segment->p_vaddr), object->dlpi_addr);
        if (!is_in_runtime((uintptr_t)tables.symbols))
            clear_weak_references(object, &tables);
        else if (tables.gnu_hash && symbol_next_locked("PMPI_Init"))
            strike_exports(object, &tables);
    }
    return 0;
}

__attribute__((constructor)) void mpi_withdraw_missing(void)
{
    int program_errno = errno;
    dl_iterate_phdr(withdraw_in, NULL);
    errno = program_errno;
}
