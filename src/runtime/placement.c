#include "runtime/placement.h"

#include "runtime/lane.h"
#include "runtime/sys.h"

static struct raw_visit *visit_of(struct lane *lane, uint32_t cpu)
{
    struct placement *placement = &lane->placement;
    if (!placement->visits.kind)
        placement->visits =
            TABLE_OF(RAW_VISITS, lane->peers.lane, struct raw_visit, RAW_VISIT_FIXED);
    if (!placement->visit_of_cpu[cpu])
        placement->visit_of_cpu[cpu] =
            table_add(&placement->visits, &(struct raw_visit){.cpu = cpu});
    return placement->visit_of_cpu[cpu];
}

void placement_note(struct lane *lane)
{
    bool is_being_changed = lane->call.frame && !lane->call.cost;
    if (is_being_changed || !lane->ledger.is_counting)
        return;
    struct raw_binding *binding = &lane->ledger.record->binding;
    uint32_t cpu = RAW_MOST_CPUS;
    SYS(sched_getaffinity, 0, sizeof *binding, binding);
    SYS(getcpu, &cpu);
    struct raw_visit *visit = cpu < RAW_MOST_CPUS ? visit_of(lane, cpu) : NULL;
    if (visit)
        visit->samples++;
}
