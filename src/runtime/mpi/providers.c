#include "runtime/mpi/providers.h"

#include "record/words.h"
#include "runtime/objects.h"
#include "runtime/wrapper.h"

#include <stddef.h>
#include <string.h>

// An object and the libraries that it needs, in the loader's order: breadth first. Whatever uses
// MPI names it early, so the tail is left out for the sake of the stack.
struct scope {
    struct object objects[48];
    size_t count;
    size_t searched; // Of them, those whose own needs have been added.
};

// For the object that holds an address, or else that has a name.
struct search {
    const void *address;
    const char *name;
    struct object found;
    unsigned position; // In the order of loading.
};

// Those that were loaded with the program are never unloaded, and everyone sees them first.
static unsigned initial_count;

static bool holds(const struct dl_phdr_info *info, uintptr_t address)
{
    for (int i = 0; i < info->dlpi_phnum; i++) {
        const Elf64_Phdr *segment = &info->dlpi_phdr[i];
        if (segment->p_type == PT_LOAD &&
            address - info->dlpi_addr - segment->p_vaddr < segment->p_memsz)
            return true;
    }
    return false;
}

static bool is_named(const struct dl_phdr_info *info, const char *name)
{
    const char *path = info->dlpi_name, *file = words_last_part(path);
    struct object object = object_described(info);
    uintptr_t soname = object_value(object, DT_SONAME);
    return !strcmp(name, path) || !strcmp(name, file) ||
           (soname && !strcmp(name, (const char *)object_table(object, DT_STRTAB) + soname));
}

static int try_object(struct dl_phdr_info *info, size_t size, void *context)
{
    (void)size;
    struct search *search = context;
    if (search->name ? is_named(info, search->name) : holds(info, (uintptr_t)search->address))
        search->found = object_described(info);
    else
        search->position++;
    return search->found.dynamic != NULL;
}

static struct search find(struct search search)
{
    objects_each(try_object, &search);
    return search;
}

static struct object object_holding(const void *address)
{
    return find((struct search){.address = address}).found;
}

__attribute__((constructor)) static void count_initial_objects(void)
{
    initial_count = find((struct search){.address = NULL}).position;
}

static bool is_initial(const void *address)
{
    return find((struct search){.address = address}).position < initial_count;
}

static void scope_add(struct scope *scope, struct object object)
{
    for (size_t i = 0; i < scope->count; i++)
        if (scope->objects[i].dynamic == object.dynamic)
            return;
    if (object.dynamic && scope->count < sizeof scope->objects / sizeof *scope->objects)
        scope->objects[scope->count++] = object;
}

// The object at this index, which must be asked for in order; or none.
static struct object scope_at(struct scope *scope, size_t index)
{
    while (index >= scope->count && scope->searched < scope->count) {
        struct object user = scope->objects[scope->searched++];
        const char *names = object_table(user, DT_STRTAB);
        for (const Elf64_Dyn *entry = user.dynamic; entry->d_tag != DT_NULL; entry++)
            if (entry->d_tag == DT_NEEDED)
                scope_add(scope, find((struct search){.name = names + entry->d_un.d_val}).found);
    }
    return index < scope->count ? scope->objects[index] : (struct object){0};
}

__attribute__((noinline)) static void *function_in_scope_of(const void *caller, const char *name)
{
    struct scope scope = {0};
    scope_add(&scope, object_holding(caller));
    void *function = NULL;
    for (size_t i = 0; !function && scope_at(&scope, i).dynamic; i++)
        function = object_symbol(scope.objects[i], name);
    return function;
}

__attribute__((noinline)) static struct mpi_provider provider_of(void *function)
{
    struct object real = object_holding(symbol_first_locked("PMPI_Init"));
    struct scope scope = {0};
    scope_add(&scope, object_holding(function));
    bool is_real = false;
    for (size_t i = 0; real.dynamic && !is_real && scope_at(&scope, i).dynamic; i++)
        is_real = scope.objects[i].dynamic == real.dynamic;
    return (struct mpi_provider){
        .function = function, .is_for_all = function && is_initial(function), .is_real = is_real};
}

struct mpi_provider mpi_provider_for(const void *caller, const char *name)
{
    struct mpi_provider next = provider_of(symbol_next_locked(name));
    // The caller may even be the runtime itself, when a profiling layer ends in a tail call.
    if (!next.function || next.is_for_all || is_initial(caller))
        return next;
    void *function = function_in_scope_of(caller, name);
    if (!function || function == next.function)
        return next;
    // A profiling layer that was loaded with RTLD_GLOBAL is in no scope but comes first.
    struct mpi_provider own = provider_of(function);
    return own.is_real && next.is_real ? next : own;
}
