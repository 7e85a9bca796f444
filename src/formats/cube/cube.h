// What the two halves of a .cubex file share: anchor.c describes the run, and cube.c has its
// values.
#pragma once

#include "base/pair_map.h"
#include "formats/function_tree.h"

// A thread; in a run of `assay heap`, all those of a rank.
struct cube_location {
    const struct rank *rank;
    int64_t thread_id;
    const char *role;
    size_t host; // Hosts are numbered in the order of their first ranks.
};

struct cube_cell {
    uint32_t node;
    uint32_t location;
    double value;
};

// Every metric is exclusive: a node's value leaves out its callees.
struct cube_metric {
    const char *name;
    const char *title;
    const char *meaning;
    enum measure_unit unit;
    VECTOR(struct cube_cell) cells; // Without zeros. A node and location may come more than once.
    VECTOR(uint32_t) rows;          // The nodes that have cells, ascending.
};

struct cube {
    struct path_amounts amounts;
    struct function_tree tree;
    VECTOR(struct cube_location) locations; // By host, then by rank.
    struct pair_map location_of;            // From a rank's number and a thread's id, plus one.
    VECTOR(struct cube_metric) metrics;
};

// The text of anchor.xml.
struct text cube_anchor(const struct cube *cube);
