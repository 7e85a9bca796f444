#include "symbols/data_symbols.h"

#include "base/clock.h"
#include "base/text.h"
#include "symbols/debug_file.h"
#include "symbols/names.h"

// The run-time libraries of GNU, Intel, LLVM and NVIDIA.
static bool is_sign_of_fortran(const char *symbol)
{
    static const char *const starts[] = {"MAIN_", "_gfortran_", "for_write_", "_Fortran", "pgf90"};
    for (size_t i = 0; i < COUNT_OF(starts); i++)
        if (strncmp(symbol, starts[i], strlen(starts[i])) == 0)
            return true;
    return false;
}

// A COMMON block's symbol is its name and an underscore, which only the language tells from a C
// variable's.
static char *name_of_variable(const char *symbol, bool is_fortran)
{
    if (strcmp(symbol, "__BLNK__") == 0 || strcmp(symbol, "_BLNK__") == 0)
        return string_copy("//");
    char *name = name_from_symbol(symbol);
    int length = (int)strlen(name);
    if (!is_fortran || strcmp(name, symbol) != 0 || *name == '_' || name[length - 1] != '_')
        return name;
    free(name);
    return string_format("/%.*s/", length - 1, symbol);
}

static int largest_first(const void *left, const void *right)
{
    const struct data_symbol *a = left, *b = right;
    if (a->bytes != b->bytes)
        return COMPARE(b->bytes, a->bytes);
    return a->address != b->address ? COMPARE(a->address, b->address) : strcmp(b->name, a->name);
}

static bool read_table(const struct elf_file *file, const char *section, uint64_t least_bytes,
                       struct data_symbols *symbols)
{
    GElf_Shdr header;
    Elf_Data *table = elf_getdata(elf_file_section(file, section, &header), NULL);
    AUTO_VECTOR VECTOR(struct data_symbol) found = {0};
    bool is_fortran = false;
    GElf_Sym symbol;
    for (int i = 0; table && gelf_getsym(table, i, &symbol); i++) {
        char *name = elf_strptr(file->elf, header.sh_link, symbol.st_name);
        if (!name || !*name)
            continue;
        is_fortran = is_fortran || is_sign_of_fortran(name);
        if (GELF_ST_TYPE(symbol.st_info) == STT_OBJECT && symbol.st_shndx != SHN_UNDEF &&
            symbol.st_size >= least_bytes)
            *VECTOR_ADD(&found) = (struct data_symbol){name, symbol.st_value, symbol.st_size};
    }
    VECTOR_SORT(&found, largest_first);
    VECTOR_EACH (array, &found)
        if (array == found.items || array->address != array[-1].address) // Else an alias.
            *VECTOR_ADD(&symbols->all) = (struct data_symbol){
                name_of_variable(array->name, is_fortran), array->address, array->bytes};
    return table;
}

struct data_symbols data_symbols_read(const char *path, uint64_t file_bytes, uint64_t modified_ns,
                                      uint64_t least_bytes)
{
    struct data_symbols symbols = {0};
    AUTO(elf_file_close) struct elf_file code = {0};
    AUTO(elf_file_close) struct elf_file debug = {0};
    if (!elf_file_open(&code, path) || (uint64_t)code.status.st_size != file_bytes ||
        timespec_ns(code.status.st_mtim) != modified_ns ||
        read_table(&code, ".symtab", least_bytes, &symbols))
        return symbols;
    if (!debug_file_open(&(struct binary_identity){.path = path}, &code, &debug) ||
        !read_table(&debug, ".symtab", least_bytes, &symbols))
        read_table(&code, ".dynsym", least_bytes, &symbols);
    return symbols;
}

void data_symbols_deinit(struct data_symbols *symbols)
{
    VECTOR_EACH (symbol, &symbols->all)
        free(symbol->name);
    free(symbols->all.items);
}
