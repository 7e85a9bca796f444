// Where an archive goes. It is NAME.otf2, NAME.def and the folder NAME, side by side. They are
// written to a folder of their own, and moved to their places once they are whole.
#pragma once

#include "base/error.h"

#include <stdbool.h>

#define AUTO_OTF2_PLACE AUTO(otf2_place_deinit)
#define OTF2_PLACE_CREATOR "assay "

struct otf2_place {
    char *folder;
    char *name;
    char *anchor;
    char *partial_folder;
    bool has_made_folder;
};

// `path` is the anchor file if it ends in .otf2, and else the folder for an archive called traces.
// Refuses it if one of the three names is taken by anything but an earlier export.
struct error *otf2_place_prepare(struct otf2_place *place, const char *path);
struct error *otf2_place_finish(struct otf2_place *place);
// Removes what was not finished.
void otf2_place_deinit(struct otf2_place *place);
