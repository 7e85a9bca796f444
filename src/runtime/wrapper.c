// Looks symbols up in the loader's list of objects and their hash tables.
#include "runtime/wrapper.h"

#include <errno.h>
#include <link.h>
#include <stddef.h>
#include <string.h>
#include <sys/auxv.h>

enum { VERSION_IS_HIDDEN = 0x8000 };

struct symbol_tables {
    const ElfW(Sym) * symbols;
    const char *names;
    const ElfW(Half) * versions;
    const uint32_t *gnu_hash;
    const uint32_t *sysv_hash;
};

static struct symbol_tables tables_of(const struct link_map *object)
{
    struct symbol_tables tables = {0};
    for (const ElfW(Dyn) *entry = object->l_ld; entry && entry->d_tag != DT_NULL; entry++) {
        // The loader relocates these in place, unless the section is read-only.
        uintptr_t value = entry->d_un.d_ptr;
        const void *address = (void *)(value < object->l_addr ? value + object->l_addr : value);
        if (entry->d_tag == DT_SYMTAB)
            tables.symbols = address;
        else if (entry->d_tag == DT_STRTAB)
            tables.names = address;
        else if (entry->d_tag == DT_VERSYM)
            tables.versions = address;
        else if (entry->d_tag == DT_GNU_HASH)
            tables.gnu_hash = address;
        else if (entry->d_tag == DT_HASH)
            tables.sysv_hash = address;
    }
    return tables;
}

// The symbols that may have this name: one chain of the GNU hash table, or else all of them.
static void candidates(const struct symbol_tables *tables, const char *name, uint32_t *first,
                       uint32_t *end)
{
    *first = 0;
    *end = !tables->gnu_hash && tables->sysv_hash ? tables->sysv_hash[1] : 0;
    if (!tables->gnu_hash || !tables->gnu_hash[0])
        return;
    uint32_t hash = 5381;
    for (; *name; name++)
        hash = 33 * hash + (unsigned char)*name;
    uint32_t bucket_count = tables->gnu_hash[0], unhashed_count = tables->gnu_hash[1];
    const uint32_t *buckets =
        (const void *)((const uintptr_t *)(tables->gnu_hash + 4) + tables->gnu_hash[2]);
    const uint32_t *chains = buckets + bucket_count;
    *first = *end = buckets[hash % bucket_count];
    while (*first && !(chains[(*end)++ - unhashed_count] & 1)) {
    }
}

static void *find_in(const struct link_map *object, const char *name)
{
    struct symbol_tables tables = tables_of(object);
    const ElfW(Sym) *found = NULL;
    uint32_t first, end;
    candidates(&tables, name, &first, &end);
    for (uint32_t i = first; i < end && tables.symbols && tables.names; i++) {
        const ElfW(Sym) *symbol = &tables.symbols[i];
        // A function that is kept only for old programs, such as __xstat, has no default version.
        bool is_default = !tables.versions || !(tables.versions[i] & VERSION_IS_HIDDEN);
        if (symbol->st_shndx != SHN_UNDEF && (is_default || !found) &&
            strcmp(name, tables.names + symbol->st_name) == 0)
            found = symbol;
    }
    if (!found)
        return NULL;
    void *address = (void *)(object->l_addr + found->st_value);
    return ELF64_ST_TYPE(found->st_info) == STT_GNU_IFUNC ? ((void *(*)(void))address)() : address;
}

static bool is_runtime(const struct link_map *object)
{
    return object->l_ld == _DYNAMIC;
}

static void *find_from(const struct link_map *object, const char *name)
{
    void *found = NULL;
    for (; object; object = object->l_next)
        if (!is_runtime(object) && (found = find_in(object, name)))
            break;
    return found;
}

void *symbol_next(const char *name)
{
    const struct link_map *object = _r_debug.r_map;
    while (object && !is_runtime(object))
        object = object->l_next;
    return find_from(object, name);
}

static long not_there(void)
{
    errno = ENOSYS;
    return -1;
}

void *symbol_next_remember(const char *name, void **remembered)
{
    void *found = symbol_next(name);
    __atomic_store_n(remembered, found, __ATOMIC_RELAXED);
    return found ? found : (void *)not_there;
}

void *symbol_in_libc(const char *name)
{
    for (const struct link_map *object = _r_debug.r_map; object; object = object->l_next)
        if (find_in(object, "gnu_get_libc_version"))
            return find_in(object, name);
    return NULL;
}

void *symbol_in_vdso(const char *name)
{
    uintptr_t vdso = getauxval(AT_SYSINFO_EHDR);
    for (const struct link_map *object = _r_debug.r_map; vdso && object; object = object->l_next)
        if (object->l_addr == vdso)
            return find_in(object, name);
    return NULL;
}

struct search {
    const char *name;
    bool from_start;
    void *found;
};

// dl_iterate_phdr serves only to hold the list still.
static int search_once(struct dl_phdr_info *info, size_t size, void *context)
{
    (void)info, (void)size;
    struct search *search = context;
    search->found =
        search->from_start ? find_from(_r_debug.r_map, search->name) : symbol_next(search->name);
    return 1;
}

static void *search_locked(const char *name, bool from_start)
{
    struct search search = {name, from_start, NULL};
    dl_iterate_phdr(search_once, &search);
    return search.found;
}

void *symbol_next_locked(const char *name)
{
    return search_locked(name, false);
}

void *symbol_first_locked(const char *name)
{
    return search_locked(name, true);
}
