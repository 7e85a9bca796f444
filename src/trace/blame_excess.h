// Compares the two routes of a group of waits: which code, on which thread, does the late one hold
// more of?
#pragma once

#include "trace/blame_evidence.h"

// Time is compared within its kind first, since the total of each kind is exact.
enum time_kind { TIME_COMPUTE, TIME_MPI, TIME_OTHER_CALL, TIME_LOST, TIME_KIND_COUNT };

// Time of one thread at one site on one route. Site 0 is code that no sample tells of.
struct entry {
    uint32_t kind;
    uint32_t function;
    uint32_t callers; // The same for call paths that differ only in their lines.
    uint32_t thread;
    uint32_t site;
    double ns;       // Negative on the early route.
    double visit_ns; // How long the gap or call takes each time.
    double variance_ns2;
};

struct share {
    uint32_t thread; // NO_THREAD for what could not be followed back.
    uint32_t site;   // 0 if no code is to blame.
    uint32_t late_site;
    bool is_compute;
    double part;
};

struct line_sum {
    double net_ns;
    double late_ns;
};

struct sum {
    double ns;
    double variance_ns2;
    double late_ns;
    double square_ns2; // The late entries' times, each by that of its visits.
    bool is_counted;
};

struct entries {
    VECTOR(struct entry) list;
    // Zeroed room to work in, by site and by thread.
    struct line_sum *lines;
    struct sum *threads;
};

struct shares {
    VECTOR(struct share) list;
};

// Adds a share, in nanoseconds, for each thread and site with an excess. Sampled time is taken at
// up to `boldness` times what stands clear of its noise, to make up the exact total.
void excess_find(struct entries *entries, double boldness, struct shares *shares);
