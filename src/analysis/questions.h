// The questions that a report answers, each in a file of its own under questions/.
#pragma once

#include "analysis/profile.h"

// In the order of the report. QUESTION(x, ...) is answered by answer_x, which adds sections and
// findings to the document. The second column says whether it needs recorded time.
#define QUESTIONS(QUESTION)          \
    QUESTION(run, false)             \
    QUESTION(slow_node, true)        \
    QUESTION(oversubscription, true) \
    QUESTION(sampling, true)         \
    QUESTION(split, true)            \
    QUESTION(timeline, true)         \
    QUESTION(functions, true)        \
    QUESTION(lines, true)            \
    QUESTION(excerpts, true)         \
    QUESTION(mpi, true)              \
    QUESTION(efficiency, true)       \
    QUESTION(files, true)            \
    QUESTION(waiting, true)          \
    QUESTION(memory, true)           \
    QUESTION(nodes, true)            \
    QUESTION(ranks, true)            \
    QUESTION(verdict, false) /* Last, since it reads the findings. */

typedef void question(const struct profile *profile, struct document *document);

#define DECLARE_QUESTION(name, needs_process) question answer_##name;
QUESTIONS(DECLARE_QUESTION)

// Answers them all.
struct error *questions_answer(const struct profile *profile, struct document *document);
