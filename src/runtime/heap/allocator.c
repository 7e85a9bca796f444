#include "runtime/heap/allocator.h"

#include "runtime/lock.h"
#include "runtime/objects.h"
#include "runtime/recording.h"
#include "runtime/sys.h"
#include "runtime/texts.h"

#include <limits.h>

struct allocator allocator;

// Those after the runtime, in the loader's order. A tool's may come before the real one.
static struct {
    const struct link_map *items[4];
    unsigned count;
} definers;

static void name_in_record(const struct link_map *object, enum raw_heap_state state)
{
    static char executable[PATH_MAX];
    lock_take();
    if (!*object->l_name)
        sys_read_link("/proc/thread-self/exe", executable, sizeof executable);
    recording.process->heap.allocator = texts_add(*object->l_name ? object->l_name : executable);
    recording.process->heap.state = state;
    lock_release();
}

static bool is_allocators(const char *name)
{
    void *next = symbol_next(name);
    for (unsigned i = 0; next && i < definers.count; i++)
        if (object_linked_symbol(definers.items[i], name) == next)
            return next != symbol_in_libc(name);
    return false;
}

// The libraries that were loaded at the start stay, and decide. After a fork the list may be torn.
static const struct link_map *survey(void)
{
    const struct link_map *ahead = NULL;
    bool is_past_runtime = false;
    for (const struct link_map *object = _r_debug.r_map; object; object = object->l_next)
        if (object->l_ld == _DYNAMIC)
            is_past_runtime = true;
        else if (!object_linked_symbol(object, "malloc") || object->l_addr == _r_debug.r_ldbase)
            continue;
        else if (!is_past_runtime)
            ahead = ahead ? ahead : object;
        else if (definers.count < sizeof definers.items / sizeof(void *))
            definers.items[definers.count++] = object;
    allocator.has_new = is_allocators("_Znwm");
    allocator.has_reallocarray = is_allocators("reallocarray");
    return ahead;
}

void allocator_start(void)
{
    static const struct link_map *ahead;
    if (!ahead && !definers.count)
        ahead = survey();
    name_in_record(ahead ? ahead : definers.items[0], ahead ? RAW_HEAP_HIDDEN : RAW_HEAP_ON);
}

void allocator_note_call(void)
{
    if (recording.process->heap.state == RAW_HEAP_HIDDEN && allocator.malloc && definers.count)
        name_in_record(definers.items[0], RAW_HEAP_ON);
}

// Linkers put a library's code between its start and its dynamic section.
bool allocator_has_code(uintptr_t address)
{
    for (unsigned i = 0; i < definers.count; i++)
        if (address >= definers.items[i]->l_addr && address < (uintptr_t)definers.items[i]->l_ld)
            return true;
    return false;
}
