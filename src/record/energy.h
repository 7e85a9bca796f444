// What a node used while its agent ran.
#pragma once

#include <stdint.h>

enum raw_energy_source {
    RAW_ENERGY_NONE,      // The node has no such files.
    RAW_ENERGY_FORBIDDEN, // It has, but they cannot be read.
    RAW_ENERGY_RAPL,
    RAW_ENERGY_CRAY,
};

enum raw_energy_part { RAW_ENERGY_NODE, RAW_ENERGY_CPU, RAW_ENERGY_MEMORY, RAW_ENERGY_PART_COUNT };

struct raw_energy {
    uint64_t source; // enum raw_energy_source
    uint64_t time_ns;
    uint64_t used_uj[RAW_ENERGY_PART_COUNT]; // 0 for a part that has no counter.
};

// Why nothing can be read from a source, and the remedy.
static inline const char *raw_energy_obstacle(enum raw_energy_source source)
{
    if (source == RAW_ENERGY_NONE)
        return "there are neither RAPL's files in /sys/class/powercap nor Cray's in "
               "/sys/cray/pm_counters, as in most virtual machines and containers";
    if (source == RAW_ENERGY_FORBIDDEN)
        return "RAPL's files cannot be read, as by default only root may. Ask for read access to "
               "/sys/class/powercap/intel-rapl:*/energy_uj";
    return "the node's energy counters did not move while the job ran";
}
