// Shares out a process's resident pages among the parts of a survey.
#pragma once

#include "agent/images.h"
#include "agent/smaps.h"

// Addresses whose owner is known, though the kernel may have joined them to their neighbours.
struct claim {
    uint64_t start;
    uint64_t end;
    enum raw_part part;
    uint32_t image; // These two are for static data.
    uint64_t bias;  // How far from its linked addresses the image was loaded.
};

struct parts {
    VECTOR(struct claim) claims;
    struct raw_survey survey;
    VECTOR(struct raw_static_run) runs;
};

void parts_deinit(struct parts *parts);
// Claims the code and the static data of each executable and library among the mappings.
void parts_claim_images(struct parts *parts, const struct mappings *mappings, struct images *images,
                        struct journal *journal);
// Fills in the bytes of the survey, and the runs.
void parts_count(struct parts *parts, const struct mappings *mappings, struct pagemap *pagemap);
