#include "runtime/openmp/routes.h"

#include "record/words.h"
#include "runtime/notes.h"
#include "runtime/openmp/teams.h"
#include "runtime/scopes.h"

#include <errno.h>

// It holds until some library is unloaded.
struct known_route {
    uint64_t generation;
    struct route route;
};

static struct notes routes;

static bool is_of_openmp(const char *name)
{
    return words_begin(name, "GOMP_") || words_begin(name, "omp_") || words_begin(name, "__kmpc_");
}

static bool is_llvm(struct object object)
{
    return object_symbol(object, "__kmpc_fork_call");
}

struct search {
    const char *name;
    void *function;
};

static int look_in_libgomp(struct dl_phdr_info *info, size_t size, void *context)
{
    (void)size;
    struct search *search = context;
    struct object object = object_described(info);
    if (object.dynamic && object_symbol(object, "omp_get_thread_num") && !is_llvm(object))
        search->function = object_symbol(object, search->name);
    return search->function != NULL;
}

// After a tail call the caller may know no OpenMP. LLVM's runtime has libgomp's names too, but code
// that clang built does not use them.
static void *likeliest_function(const char *name, void *next)
{
    struct search search = {name, NULL};
    objects_each(look_in_libgomp, &search);
    return search.function ? search.function : next;
}

// The calls that are not wrapped must meet the same copy of the runtime as those that are.
static void *function_for(const void *caller, const char *name)
{
    void *next = symbol_next_locked(name);
    if (!next || scope_is_initial(next))
        return next;
    void *function = object_symbol(scope_bound_by(caller, is_of_openmp), name);
    function = function ? function : scope_global_symbol(name);
    function = function ? function : scope_symbol(caller, name);
    return function ? function : likeliest_function(name, next);
}

COLD static struct route find_route(struct entry *entry, const void *caller)
{
    int program_errno = errno;
    struct route route = {function_for(caller, entry->name), false};
    route.is_llvm = is_llvm(scope_object_at(route.function));
    if (route.function && scope_is_initial(route.function)) {
        entry->of_all.is_llvm = route.is_llvm;
        __atomic_store_n(&entry->of_all.function, route.function, __ATOMIC_RELEASE);
    }
    errno = program_errno;
    return route;
}

struct route route_follow(struct entry *entry, const void *caller)
{
    // The code of a region or a task has ended in a tail call.
    struct nesting *nesting = scope_is_runtime(caller) ? team_nesting() : NULL;
    if (nesting)
        caller = nesting_top(nesting)->tag;
    struct known_route *known =
        notes_get(&routes, (uintptr_t)caller, (uintptr_t)entry, sizeof *known);
    if (LIKELY(known && __atomic_load_n(&known->route.function, __ATOMIC_ACQUIRE) &&
               mappings_are_current(__atomic_load_n(&known->generation, __ATOMIC_ACQUIRE))))
        return known->route;
    uint64_t generation = __atomic_load_n(&mappings_generation, __ATOMIC_ACQUIRE);
    struct route route = find_route(entry, caller);
    if (known) {
        known->route.is_llvm = route.is_llvm;
        __atomic_store_n(&known->route.function, route.function, __ATOMIC_RELEASE);
        __atomic_store_n(&known->generation, generation, __ATOMIC_RELEASE);
    }
    return route;
}
