// The questions that a report answers, each in a file of its own under questions/.
#pragma once

#include "analysis/profile.h"

// In the order of the report. QUESTION(x, ...) is answered by answer_x, which adds sections and
// findings to the document. The second column has the modes whose runs it is asked of, and the
// third says whether it needs something to have been measured.
#define QUESTIONS(QUESTION)                        \
    QUESTION(run, EVERY_MODE, false)               \
    QUESTION(pauses, EVERY_MODE, false)            \
    QUESTION(slow_node, MODE_PROFILE, true)        \
    QUESTION(oversubscription, MODE_PROFILE, true) \
    QUESTION(sampling, MODE_PROFILE, true)         \
    QUESTION(split, MODE_PROFILE, true)            \
    QUESTION(timeline, MODE_PROFILE, true)         \
    QUESTION(functions, MODE_PROFILE, true)        \
    QUESTION(lines, MODE_PROFILE, true)            \
    QUESTION(excerpts, MODE_PROFILE, true)         \
    QUESTION(mpi, MODE_PROFILE, true)              \
    QUESTION(efficiency, MODE_PROFILE, true)       \
    QUESTION(files, MODE_PROFILE, true)            \
    QUESTION(waiting, MODE_PROFILE, true)          \
    QUESTION(heap, MODE_HEAP, true)                \
    QUESTION(regions, EVERY_MODE, true)            \
    QUESTION(memory, EVERY_MODE, true)             \
    QUESTION(nodes, EVERY_MODE, true)              \
    QUESTION(ranks, MODE_PROFILE, true)            \
    QUESTION(verdict, EVERY_MODE, false) /* Last, since it reads the findings. */

typedef void question(const struct profile *profile, struct document *document);

#define DECLARE_QUESTION(name, modes, needs_process) question answer_##name;
QUESTIONS(DECLARE_QUESTION)

// Answers them all.
struct error *questions_answer(const struct profile *profile, struct document *document);
