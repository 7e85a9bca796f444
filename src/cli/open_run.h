// The RUN argument of the commands that read a run.
#pragma once

#include "store/store.h"

// `argument` is a run file, its NAME without ".assay", or a folder of raw records. A folder is
// merged in memory and left as it is, so its job may still be running. Where NAME.assay is absent
// and NAME.assay.d is there, that is read instead.
// `path_out` gets the file or folder that was read, for the caller to free.
struct error *open_run(const char *argument, struct store **out, char **path_out);
