#include "runtime/snapshots.h"

#include "runtime/arch/arch.h"
#include "runtime/recording.h"

// The distance between pairs is this part of the samples so far.
enum { THINNING = 96 };

void snapshots_init(struct snapshots *snapshots, uint32_t lane)
{
    snapshots->table = TABLE_OF(RAW_SNAPSHOTS, lane, struct raw_snapshot, RAW_SNAPSHOT_FIXED);
}

// Asking is slow in a virtual machine, so a process too brief for a sample is spared it.
static void describe_cpu_once(struct raw_processor *cpu)
{
    if (!__atomic_load_n(&cpu->vector_bits, __ATOMIC_RELAXED)) {
        struct raw_processor found = {0};
        arch_describe_cpu(&found);
        *cpu = found;
    }
}

void snapshots_take(struct snapshots *snapshots, const struct raw_cost *cost,
                    const ucontext_t *context)
{
    uint32_t serial = snapshots->sample_count++;
    if (serial < snapshots->next_pair)
        return;
    if (serial > snapshots->next_pair)
        snapshots->next_pair = serial + 1 + serial / THINNING;
    if (!cost)
        return;
    describe_cpu_once(&recording.process->processor);
    struct raw_snapshot snapshot = {.cost = table_id_of(cost, sizeof *cost), .serial = serial};
    arch_take_snapshot(context, &snapshot);
    table_add(&snapshots->table, &snapshot);
}
