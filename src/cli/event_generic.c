#include "base/text.h"
#include "cli/event_names.h"

#include <linux/perf_event.h>
#include <strings.h>

#define HARDWARE(config) PERF_TYPE_HARDWARE, PERF_COUNT_HW_##config, SCOPE_USER
#define SOFTWARE(config, scope) PERF_TYPE_SOFTWARE, PERF_COUNT_SW_##config, SCOPE_##scope

// Switches and migrations occur only in the kernel: in user code they would always count 0.
static const struct generic {
    const char *name;
    const char *alias;
    uint32_t type;
    uint32_t config;
    enum counter_scope scope;
} generics[] = {
    {"cycles", "cpu-cycles", HARDWARE(CPU_CYCLES)},
    {"instructions", "", HARDWARE(INSTRUCTIONS)},
    {"cache-references", "", HARDWARE(CACHE_REFERENCES)},
    {"cache-misses", "", HARDWARE(CACHE_MISSES)},
    {"branches", "branch-instructions", HARDWARE(BRANCH_INSTRUCTIONS)},
    {"branch-misses", "", HARDWARE(BRANCH_MISSES)},
    {"bus-cycles", "", HARDWARE(BUS_CYCLES)},
    {"stalled-cycles-frontend", "idle-cycles-frontend", HARDWARE(STALLED_CYCLES_FRONTEND)},
    {"stalled-cycles-backend", "idle-cycles-backend", HARDWARE(STALLED_CYCLES_BACKEND)},
    {"ref-cycles", "", HARDWARE(REF_CPU_CYCLES)},
    {"task-clock", "", SOFTWARE(TASK_CLOCK, BOTH)},
    {"cpu-clock", "", SOFTWARE(CPU_CLOCK, BOTH)},
    {"page-faults", "faults", SOFTWARE(PAGE_FAULTS, USER)},
    {"minor-faults", "", SOFTWARE(PAGE_FAULTS_MIN, USER)},
    {"major-faults", "", SOFTWARE(PAGE_FAULTS_MAJ, USER)},
    {"alignment-faults", "", SOFTWARE(ALIGNMENT_FAULTS, USER)},
    {"emulation-faults", "", SOFTWARE(EMULATION_FAULTS, USER)},
    {"context-switches", "cs", SOFTWARE(CONTEXT_SWITCHES, KERNEL)},
    {"cpu-migrations", "migrations", SOFTWARE(CPU_MIGRATIONS, KERNEL)},
};

// In the order of the kernel's numbers, as is the next: for each operation, accesses and misses.
static const char *const caches[] = {"L1-dcache", "L1-icache", "LLC", "dTLB",
                                     "iTLB",      "branch",    "node"};
static const char *const accesses[] = {"loads",        "load-misses", "stores",
                                       "store-misses", "prefetches",  "prefetch-misses"};
enum { CACHE_EVENT_COUNT = COUNT_OF(caches) * COUNT_OF(accesses) };

static char *name_of_cache_event(size_t n)
{
    return string_format("%s-%s", caches[n / COUNT_OF(accesses)], accesses[n % COUNT_OF(accesses)]);
}

static bool find_cache_event(const char *name, struct counter_event *out)
{
    for (size_t n = 0; n < CACHE_EVENT_COUNT; n++) {
        AUTO_FREE char *known = name_of_cache_event(n);
        size_t cache = n / COUNT_OF(accesses), access = n % COUNT_OF(accesses);
        if (strcasecmp(name, known) == 0) {
            out->name = TAKE(known);
            event_add_counter(out, PERF_TYPE_HW_CACHE, cache | access / 2 << 8 | access % 2 << 16);
            return true;
        }
    }
    return false;
}

bool event_find_generic(const char *name, struct counter_event *out)
{
    for (const struct generic *known = generics; known < generics + COUNT_OF(generics); known++)
        if (strcmp(name, known->name) == 0 || strcmp(name, known->alias) == 0) {
            out->name = string_copy(known->name);
            event_add_counter(out, known->type, known->config)->scope = known->scope;
            return true;
        }
    return find_cache_event(name, out);
}

void event_list_generic(struct event_names *out)
{
    for (size_t n = 0; n < COUNT_OF(generics); n++) {
        *VECTOR_ADD(&out->all) = string_copy(generics[n].name);
        if (*generics[n].alias)
            *VECTOR_ADD(&out->all) = string_copy(generics[n].alias);
    }
    for (size_t n = 0; n < CACHE_EVENT_COUNT; n++)
        *VECTOR_ADD(&out->all) = name_of_cache_event(n);
}
