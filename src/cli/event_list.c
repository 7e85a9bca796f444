#include "cli/event_list.h"

#include "cli/event_names.h"
#include "cli/messages.h"

#include <ctype.h>
#include <linux/perf_event.h>
#include <string.h>

static const char separators[] = ", \t\r\n";

static char *with_case(const char *name, int (*change)(int))
{
    char *copy = string_copy(name);
    for (char *letter = copy; *letter; letter++)
        *letter = (char)change((unsigned char)*letter);
    return copy;
}

// Cuts perf's :u, :k or :uk off the name, and gives what it asks for; or 0.
static enum counter_scope take_scope(char *name)
{
    char *colon = strrchr(name, ':');
    if (!colon || colon == name || !colon[1] || colon[1 + strspn(colon + 1, "uk")])
        return 0;
    enum counter_scope scope =
        (strchr(colon, 'u') ? SCOPE_USER : 0) | (strchr(colon, 'k') ? SCOPE_KERNEL : 0);
    *colon = '\0';
    return scope | take_scope(name);
}

static bool find_raw(const char *name, struct counter_event *out)
{
    size_t digits = *name == 'r' ? strspn(name + 1, "0123456789abcdef") : 0;
    if (!digits || digits > 16 || name[1 + digits])
        return false;
    out->name = string_copy(name);
    event_add_counter(out, PERF_TYPE_RAW, strtoull(name + 1, NULL, 16));
    return true;
}

static bool find_native(const char *name, struct counter_event *out)
{
    if (!event_find_native(name, event_add_counter(out, 0, 0)))
        return false;
    out->name = with_case(name, toupper);
    return true;
}

static struct error *refuse(const char *typed, const char *name)
{
    AUTO_EVENT_NAMES struct event_names known = {0};
    event_list_generic(&known);
    event_list_presets(&known);
    event_list_native(name, &known);
    const char *near = NULL;
    // Of several, the one whose length is nearest is likeliest.
    long length = (long)strlen(name), least_gap = EVENT_NAME_BYTES;
    VECTOR_EACH (other, &known.all) {
        AUTO_FREE char *lower = with_case(*other, tolower);
        long gap = labs((long)strlen(lower) - length);
        if (gap < least_gap && is_misspelling(name, lower)) {
            near = *other;
            least_gap = gap;
        }
    }
    if (near)
        return error_new("there is no event '%s'; perhaps you meant '%s'", typed, near);
    return error_new("there is no event '%s'. Give perf's generic names (cycles, cache-misses, "
                     "page-faults), raw codes (r01c7), PAPI's presets (PAPI_TOT_INS) or%s",
                     typed,
                     event_has_libpfm()
                         ? " libpfm4's names"
                         : ", in a build of assay with libpfm4, that library's names");
}

static struct error *set_scope(struct counter_event *event, enum counter_scope scope)
{
    if (event->counters[0].type == PERF_TYPE_SOFTWARE)
        return scope && scope != event->counters[0].scope
                   ? error_new(
                         "%s is a software event, which takes no :u or :k here. Leave that out",
                         event->name)
                   : NULL;
    for (size_t n = 0; n < event->count; n++)
        event->counters[n].scope = scope ? scope : SCOPE_USER;
    if (scope & SCOPE_KERNEL) {
        AUTO_FREE char *bare = event->name;
        event->name = string_format("%s:%s", bare, scope == SCOPE_BOTH ? "uk" : "k");
    }
    return NULL;
}

static struct error *add_event(const struct counter_event *event, struct counter_orders *orders)
{
    for (size_t n = 0; n < orders->count; n++)
        if (strcmp(orders->items[n].event, event->name) == 0)
            return NULL;
    if (orders->count + event->count > MOST_COUNTERS)
        return error_new("the list takes more than %d counters. Share it out over several runs",
                         MOST_COUNTERS);
    for (size_t n = 0; n < event->count; n++) {
        struct counter_order *order = &orders->items[orders->count++];
        *order = event->counters[n];
        strncpy(order->event, event->name, EVENT_NAME_BYTES - 1);
    }
    return NULL;
}

static struct error *add_named(const char *typed, struct counter_orders *orders)
{
    if (strchr(typed, '/'))
        return error_new(
            "'%s' is in perf's form for a PMU's fields. Give a raw code, such as r01c7", typed);
    AUTO_FREE char *name = with_case(typed, tolower);
    enum counter_scope scope = take_scope(name);
    struct counter_event event = {0};
    if (!event_find_generic(name, &event) && !event_find_preset(name, &event) &&
        !find_raw(name, &event) && !find_native(name, &event))
        return refuse(typed, name);
    struct error *error = set_scope(&event, scope);
    error = error ? error : add_event(&event, orders);
    free(event.name);
    return error;
}

struct error *event_list_parse(const char *list, struct counter_orders *orders)
{
    list += strspn(list, separators);
    if (!*list)
        return error_new("the list is empty. Write one such as cycles,instructions");
    while (*list) {
        size_t length = strcspn(list, separators);
        if (length >= EVENT_NAME_BYTES)
            return error_new("'%.20s...' is no event: a name has %d characters at most", list,
                             EVENT_NAME_BYTES - 1);
        AUTO_FREE char *typed = string_format("%.*s", (int)length, list);
        TRY(add_named(typed, orders));
        list += length + strspn(list + length, separators);
    }
    return NULL;
}
