// The node's energy, from Cray's pm_counters or else from RAPL's powercap files.
#pragma once

#include "base/vector.h"
#include "record/energy.h"

struct energy_counter {
    char *path;
    enum raw_energy_part part;
    uint64_t unit_uj;
    uint64_t range; // After this it starts again from 0; 0 if it never does.
    uint64_t last;
};

struct energy_meter {
    VECTOR(struct energy_counter) counters;
    uint64_t start_ns;
    struct raw_energy used;
};

// Takes the first reading. `sys` is where sysfs is mounted.
void energy_meter_init(struct energy_meter *meter, const char *sys, uint64_t now_ns);
void energy_meter_deinit(struct energy_meter *meter);
// Brings `used` up to now. RAPL's counters can go round in a few minutes, so call it more often.
void energy_meter_read(struct energy_meter *meter, uint64_t now_ns);
