// What does the code around the lines that allocate most look like?
#include "analysis/heap.h"
#include "analysis/lookups.h"
#include "analysis/questions.h"
#include "analysis/source.h"

static const struct column columns[] = {
    {NULL, "Line", UNIT_INDEX, 0},
    {NULL, "At the peak", UNIT_BYTES, 0},
    {NULL, "Not freed", UNIT_BYTES, 0},
    {NULL, "Allocations", UNIT_COUNT, 0},
    {NULL, "Temporary", UNIT_COUNT, 0},
    {NULL, "Source", UNIT_CODE, 0},
    {0},
};

static double interest_of(const double *part, const double *total)
{
    static const enum heap_measure measures[] = {HEAP_PEAK, HEAP_LEAKED, HEAP_HELD,
                                                 HEAP_ALLOCATIONS};
    double interest = 0;
    for (size_t i = 0; i < COUNT_OF(measures); i++)
        interest = fmax(interest, share_of(part[measures[i]], total[measures[i]]));
    return interest;
}

static struct annotations annotate(const struct profile *profile)
{
    const struct heap_space *space = &profile->heap->allocated;
    struct annotations annotations = {.columns = columns, .is_estimate = space->is_estimate};
    VECTOR_EACH (line, &space->lines) {
        const double *of = line->amounts.of;
        if (profile->heap->paths[line->named].has_line)
            *VECTOR_ADD(&annotations.lines) = (struct annotation){
                &profile->paths.items[line->named],
                {of[HEAP_PEAK], of[HEAP_UNFREED], of[HEAP_ALLOCATIONS], of[HEAP_TEMPORARY]},
                interest_of(of, space->total.of),
            };
    }
    return annotations;
}

void answer_heap_excerpts(const struct profile *profile, struct document *document)
{
    AUTO_VECTOR struct annotations annotations = annotate(profile);
    source_add_excerpts(profile, &annotations, document);
}

void look_up_heap_source(const struct profile *profile, uint32_t file, struct document *document)
{
    AUTO_VECTOR struct annotations annotations = annotate(profile);
    source_add_file(profile, &annotations, file, document);
}
