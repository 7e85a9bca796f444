// A process's mappings, as Documentation/filesystems/proc.rst of Linux describes /proc/PID/smaps,
// and its resident pages, as admin-guide/mm/pagemap.rst describes /proc/PID/pagemap.
#pragma once

#include "base/vector.h"

#include <stdbool.h>
#include <stdint.h>

struct mapping {
    uint64_t start;
    uint64_t end; // Above the start.
    uint64_t offset;
    bool is_writable;
    bool is_executable;
    bool is_shared;
    bool is_assays;          // It has the flags by which the runtime marks its own.
    bool has_shared_pages;   // Some are mapped elsewhere too, as after a fork.
    const char *name;        // A path, a word such as "[heap]", or "".
    uint64_t resident_bytes; // These two add up to its size at most.
    uint64_t swapped_bytes;
};

struct mappings {
    VECTOR(struct mapping) all; // Ascending.
};

// Cuts up the text, which the names point into.
struct mappings smaps_parse(char *text);
void mappings_deinit(struct mappings *mappings);

struct pagemap {
    int file;
    uint64_t page_bytes;
    uint64_t pages_left; // Bounds the cost of a survey, since address space may be vast.
};

// Takes a stretch of a mapping, and the bytes of it that are resident.
typedef void stretch_visitor(void *context, uint64_t start, uint64_t end, uint64_t resident_bytes);

// Goes through a part of a mapping in stretches that are resident wholly or not at all. Where the
// pages cannot be told apart, the rest is one stretch, with its share of what the mapping has.
void pagemap_visit(struct pagemap *pagemap, const struct mapping *mapping, uint64_t start,
                   uint64_t end, stretch_visitor *visit, void *context);
