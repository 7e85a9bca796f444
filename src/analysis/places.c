#include "analysis/places.h"

struct tallies places_tally(const struct profile *profile, site_chooser *is_chosen,
                            const void *context)
{
    bool has_lines = false;
    VECTOR_EACH (path, &profile->paths)
        has_lines |= path->is_own && path->file;
    return tally_chosen_sites(profile, is_chosen, context, has_lines ? BY_CALLER : BY_FUNCTION);
}

struct frame *places_stack(const struct path *path, struct document *document)
{
    struct frame *frame = document_own(document, memory_zeroed(1, sizeof *frame));
    *frame = path->frame;
    if (frame->answering == &path->frame)
        frame->answering = frame;
    if (path->is_own || !frame->origin)
        frame->origin = frame;
    return frame;
}
