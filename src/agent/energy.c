#include "agent/energy.h"

#include "base/file.h"
#include "base/folder.h"
#include "record/words.h"

enum { LONGEST_FILE_BYTES = 1 << 16, JOULE_UJ = 1000000 };

static char *read_text(const char *path)
{
    struct text text = {0};
    error_destroy(file_read(path, LONGEST_FILE_BYTES, &text));
    return text_take(&text);
}

// Cray's files go on with a unit and a time.
static bool read_number(const char *path, uint64_t *out)
{
    AUTO_FREE char *text = read_text(path);
    const char *cursor = text;
    return words_read_number(&cursor, out);
}

// Takes the path over.
static bool add_counter(struct energy_meter *meter, struct energy_counter counter)
{
    bool is_readable = read_number(counter.path, &counter.last);
    if (is_readable)
        *VECTOR_ADD(&meter->counters) = counter;
    else
        free(counter.path);
    return is_readable;
}

static bool find_cray(struct energy_meter *meter, const char *sys)
{
    static const char *const names[RAW_ENERGY_PART_COUNT] = {"energy", "cpu_energy",
                                                             "memory_energy"};
    for (enum raw_energy_part part = 0; part < RAW_ENERGY_PART_COUNT; part++) {
        char *path = string_format("%s/cray/pm_counters/%s", sys, names[part]);
        if (!add_counter(meter, (struct energy_counter){path, part, .unit_uj = JOULE_UJ}) &&
            part == RAW_ENERGY_NODE)
            return false;
    }
    return true;
}

// `core` and `uncore` are parts of a package, and `psys` holds the packages. False if the zone
// counts but cannot be read.
static bool add_zone(struct energy_meter *meter, const char *zone)
{
    AUTO_FREE char *name_path = string_format("%s/name", zone);
    AUTO_FREE char *range_path = string_format("%s/max_energy_range_uj", zone);
    AUTO_FREE char *name = read_text(name_path);
    bool is_package = words_begin(name, "package-");
    if (!is_package && !words_begin(name, "dram"))
        return true;
    struct energy_counter counter = {string_format("%s/energy_uj", zone),
                                     is_package ? RAW_ENERGY_CPU : RAW_ENERGY_MEMORY, .unit_uj = 1};
    read_number(range_path, &counter.range);
    return add_counter(meter, counter);
}

// Zones and their subzones all lie side by side here. Those named intel-rapl-mmio are the same
// packages again.
static enum raw_energy_source find_rapl(struct energy_meter *meter, const char *sys)
{
    AUTO_FREE char *path = string_format("%s/class/powercap", sys);
    AUTO_DIR DIR *folder = opendir(path);
    for (const char *name; (name = folder_next(folder, ""));) {
        AUTO_FREE char *zone = string_format("%s/%s", path, name);
        if (words_begin(name, "intel-rapl:") && !add_zone(meter, zone)) {
            energy_meter_deinit(meter); // Some of the packages would pass for all.
            return RAW_ENERGY_FORBIDDEN;
        }
    }
    return meter->counters.count ? RAW_ENERGY_RAPL : RAW_ENERGY_NONE;
}

void energy_meter_init(struct energy_meter *meter, const char *sys, uint64_t now_ns)
{
    *meter = (struct energy_meter){.start_ns = now_ns};
    enum raw_energy_source source = find_cray(meter, sys) ? RAW_ENERGY_CRAY : find_rapl(meter, sys);
    meter->used.source = source;
}

void energy_meter_deinit(struct energy_meter *meter)
{
    VECTOR_EACH (counter, &meter->counters)
        free(counter->path);
    free(meter->counters.items);
    *meter = (struct energy_meter){0};
}

// A counter that goes back and has no range was reset.
static uint64_t growth_of(const struct energy_counter *counter, uint64_t now)
{
    if (now >= counter->last)
        return now - counter->last;
    return counter->range >= counter->last ? counter->range - counter->last + now : 0;
}

void energy_meter_read(struct energy_meter *meter, uint64_t now_ns)
{
    VECTOR_EACH (counter, &meter->counters) {
        uint64_t now;
        if (!read_number(counter->path, &now))
            continue;
        meter->used.used_uj[counter->part] += growth_of(counter, now) * counter->unit_uj;
        meter->used.time_ns = now_ns - meter->start_ns;
        counter->last = now;
    }
}
