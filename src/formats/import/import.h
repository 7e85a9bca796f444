// Another tool's result as a run. Each format is a file or folder here, and a line of `importers`.
#pragma once

#include "store/store.h"

struct builder;
struct lines;

struct import_job {
    const char *path;
    const struct importer *importer; // NULL to tell it by the contents; import_file then sets it.
    double count_s;                  // What a count of folded stacks stands for; 0 if not known.
    bool counts_samples;
};

typedef struct error *import_reader(struct lines *lines, const struct import_job *job,
                                    struct builder *builder);
import_reader import_massif, import_heaptrack, import_callgrind, import_folded;

struct importer {
    const char *name;
    const char *purpose;
    const char *mode;
    bool (*recognises)(const char *head);
    import_reader *read;
};

// The last has no name.
extern const struct importer importers[];

// Fills an empty store. An error names the file, the line and the cause.
struct error *import_file(struct import_job *job, struct store *store);
