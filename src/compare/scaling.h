// How runs of several sizes scale, as a document.
#pragma once

#include "compare/named_tree.h"

// The runs of one size. All figures are means over them.
struct size {
    double rank_count;
    double thread_count; // Of each rank.
    double run_count;
    double wall_s;
    double compute_s; // Of all threads.
    struct split split;
    bool is_crowded; // Threads waited for cores.
    // For each node of the tree, at the smallest and the largest size alone:
    struct wall {
        double work_s;  // Of the thread that has most.
        double even_s;  // Were it shared evenly by all threads.
        double wait_s;  // That no thread's work explains.
        double moved_s; // The same, but no more than its messages can have taken.
        bool is_mpi;
    } * walls;
};

struct scaling {
    bool is_weak;
    struct named_tree tree;
    VECTOR(struct size) sizes; // Ascending.
    struct document document;
};

// The runs must outlive it. It needs scaling_deinit even after an error.
struct error *scaling_create(const struct compared_run *runs, size_t count, bool is_weak,
                             struct scaling *scaling);
void scaling_deinit(struct scaling *scaling);

// scaling_walls.c: adds the run's part to the walls of its size.
void scaling_add_walls(const struct named_tree *tree, const struct compared_run *runs, size_t run,
                       struct size *size);
// scaling_losses.c: adds the call paths that stop scaling, and gives a clause for the verdict.
const char *scaling_add_losses(struct scaling *scaling);

static inline double size_of(const struct size *size)
{
    return size->rank_count * size->thread_count;
}
