// Finds the site of an allocation, nearly always without unwinding.
//
// A walk depends only on some words of the stack, its witnesses. Where those lie, relative to the
// wrapper's frame, is the stack's shape. Many paths share a shape, and few shapes share a frame and
// a return address. So the words of each shape that is remembered for those are hashed, which
// takes a cycle or two a frame since no load waits for another. A known hash means that the walk
// would read the same words as an earlier one did.
#pragma once

#include "runtime/heap/heap_site.h"
#include "runtime/paths.h"

enum { SHAPE_CHAINS = 2048, SHAPE_BYTES = 1 << 20 };

struct path_shape;

struct sites {
    uint32_t lane;
    struct table table;
    struct paths paths;
    struct index by_node;
    struct index by_hash;
    struct index by_foreign_site;

    struct stack_bounds stack; // These two are what the shapes are good for.
    uint64_t generation;
    size_t shape_bytes;
    struct path_shape *chains[SHAPE_CHAINS];
    struct unwinder unwinder;
    _Alignas(void *) char shapes[SHAPE_BYTES]; // Emptied when it is full.
};

void sites_init(struct sites *sites, uint32_t lane);
// For each thread that takes the lane.
void sites_use_stack(struct sites *sites, struct stack_bounds stack);

// These give NULL if there is no room.

// The site of the caller of the function whose __builtin_frame_address(0) this is.
struct heap_site *sites_find(struct sites *sites, void *const *frame, enum raw_space space);
// This lane's account for another's site.
struct heap_site *sites_for_foreign(struct sites *sites, struct heap_site *foreign);
