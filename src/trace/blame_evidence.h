// What the stages of blame share: each thread's past, and the sums that are drawn from it.
//
// A thread's route is how it came to be where it is: backwards through its own steps, and at the
// end of each wait over to the thread that it waited for. The routes of a waiter and of the late
// thread part at some moment, and from there on they differ in length by just the wait. So what the
// late route holds more of is the cause, however many threads it runs through. One wait has too few
// samples to tell, so both routes are added up over a group of like waits before they are compared.
#pragma once

#include "trace/blame_history.h"
#include "trace/trace.h"

enum {
    LARGE_JOB = 64,  // Threads.
    GOOD_PARTS = 16, // Less than one of so many is a trifle.
};

enum side { SIDE_LATE, SIDE_EARLY };

// What an item sums, unless it is the site of samples that fell in a gap.
enum {
    ITEM_GAP = 0, // The time before the calls at its site.
    ITEM_CALL = UINT32_MAX - 2,
    ITEM_LOST,
    ITEM_ARRIVAL, // The route leaves the thread at its site.
};

// Has all of each thread's samples, be they on a route or not.
enum { WHOLE_RUN = UINT32_MAX };

struct item_key {
    uint32_t group;
    uint32_t thread;
    uint32_t side;
    uint32_t site;
    uint32_t what;
};

struct item {
    struct item_key key;
    double ns;
    double count;
    double watched_ns; // Of a gap: the part whose samples were gathered.
    double square_ns2; // The sum of squares. For samples that is the variance of `ns`.
};

struct group_key {
    uint32_t late; // A thread, or NO_THREAD.
    uint32_t late_site;
    uint32_t site;
    uint32_t pattern;
};

struct group {
    struct group_key key;
    uint32_t first_waiter;
    uint32_t walk_length; // Lately, in steps.
    double walked_ns;     // The waiting that its items stand for.
};

struct past {
    struct history calls;
    struct history samples;
    int64_t gap_ns; // These three are of the whole run.
    int64_t sampled_ns;
    int64_t sample_count;
};

struct evidence {
    const struct trace *trace;
    struct past *pasts; // By thread.
    bool *is_meeting;   // By site: a barrier of threads or a lock, which does no work of its own.
    VECTOR(struct group) groups;
    struct numbering item_keys;
    VECTOR(struct item) items;
    uint64_t seed;
};

// The site of the call that the thread entered at that moment, or next after it; 0 if none has
// come.
uint32_t evidence_site_at(const struct evidence *evidence, uint32_t thread, int64_t at_ns);
// Adds the thread's samples after `from_ns` and up to `to_ns` under the key of a gap.
void evidence_add_samples(struct evidence *evidence, struct item_key gap, uint32_t thread,
                          int64_t from_ns, int64_t to_ns);
// Adds the two routes of the event's wait, before the waiter's history is linked to its cause.
void evidence_add_wait(struct evidence *evidence, uint32_t group_number, uint32_t waiter,
                       const struct event *event);
