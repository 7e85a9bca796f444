#include "runtime/preload.h"

#include "record/launchers.h"
#include "record/settings.h"
#include "record/words.h"
#include "runtime/heap_hooks.h"
#include "runtime/sys.h"

#include <link.h>
#include <string.h>

#define LIST "LD_PRELOAD"

static bool contains(const char *string, const char *part)
{
    for (size_t length = strlen(part); *string; string++)
        if (memcmp(string, part, length) == 0)
            return true;
    return false;
}

// A space would part the path in two. Then assay has put its folder on LD_LIBRARY_PATH.
static const char *own_entry(void)
{
    const struct link_map *object = _r_debug.r_map;
    while (object->l_ld != _DYNAMIC)
        object = object->l_next;
    return contains(object->l_name, " ") ? RUNTIME_FILE : object->l_name;
}

// Another assay, within this one's job, may have put the other runtime there.
static bool needs_mending(const char *list)
{
    const char *own = own_entry();
    return !contains(list, RUNTIME_FILE) ||
           (heap_is_probed && contains(list, own) && !words_begin(list, own));
}

// The list's value, if it is to be mended.
static const char *lacking_list(char **environment)
{
    if (!sys_is_readable((uintptr_t)environment) ||
        !environment_value(environment, SETTINGS_VARIABLE))
        return NULL;
    const char *list = environment_value(environment, LIST);
    return list && *list && needs_mending(list) ? list : NULL;
}

static size_t count_with_end(char **environment)
{
    size_t count = 1;
    while (*environment++)
        count++;
    return count;
}

static size_t mended_bytes(const char *list)
{
    return sizeof LIST "=:" + strlen(list) + strlen(own_entry());
}

size_t preload_room(char **environment)
{
    const char *list = lacking_list(environment);
    return 1 + (list ? count_with_end(environment) + mended_bytes(list) / sizeof(char *) : 0);
}

char **preload_keep(char **environment, char **room)
{
    const char *list = lacking_list(environment);
    if (!list)
        return environment;
    size_t count = count_with_end(environment);
    const char *variable = list - sizeof LIST;
    struct words mended = words_over((char *)(room + count), mended_bytes(list));
    words_add(&mended, LIST "=");
    words_add(&mended, heap_is_probed ? own_entry() : list);
    words_add(&mended, ":");
    words_add(&mended, heap_is_probed ? list : own_entry());
    for (size_t i = 0; i < count; i++)
        room[i] = environment[i] == variable ? mended.bytes : environment[i];
    return room;
}
